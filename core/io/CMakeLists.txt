# ITK's parsers are used directly, as its image readers hide truncation and change geometry.
set(ITK_NO_IO_FACTORY_REGISTER_MANAGER ON)
find_package(ITK 5 REQUIRED COMPONENTS ITKGDCM ITKMetaIO ITKNIFTI ITKNrrdIO)
find_path(NIFTI2_INCLUDE_DIR nifti/nifti2.h REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)

add_library(voxseg_io STATIC
  alignment.cpp
  byte_source.cpp
  channel_stack.cpp
  claims.cpp
  deflate.cpp
  folder.cpp
  inflate.cpp
  input.cpp
  jobs.cpp
  layout.cpp
  memory.cpp
  meta_image.cpp
  model_read.cpp
  model_write.cpp
  nifti_read.cpp
  nifti_write.cpp
  nrrd.cpp
  number_source.cpp
  numbered_files.cpp
  outputs.cpp
  picture.cpp
  png.cpp
  stored_voxels.cpp
  table_read.cpp
  text_file.cpp
  tiff_read.cpp
  tiff_stack.cpp
  tiff_write.cpp
  units.cpp
  volume_writer.cpp
  worker.cpp
  dicom/decode.cpp
  dicom/describe.cpp
  dicom/document.cpp
  dicom/folder.cpp
  dicom/placement.cpp
  dicom/scan.cpp
  dicom/stacks.cpp)
target_include_directories(voxseg_io SYSTEM PRIVATE
  ${ITK_INCLUDE_DIRS} ${NIFTI2_INCLUDE_DIR} ${ISAL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(voxseg_io
  PUBLIC voxseg_core
  PRIVATE ${ITK_LIBRARIES} ${ISAL_LIBRARY} nlohmann_json::nlohmann_json PNG::PNG TIFF::TIFF)
