# ITK's parsers are used directly, as its image readers hide truncation and change geometry.
set(ITK_NO_IO_FACTORY_REGISTER_MANAGER ON)
find_package(ITK 5 REQUIRED COMPONENTS ITKGDCM ITKMetaIO ITKNIFTI ITKNrrdIO)
find_path(NIFTI2_INCLUDE_DIR nifti/nifti2.h REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
find_package(ZLIB REQUIRED)

# What loops over no voxel is optimised less, which compiles far sooner.
add_library(voxseg_io_headers OBJECT
  claims.cpp
  folder.cpp
  input.cpp
  jobs.cpp
  memory.cpp
  meta_image.cpp
  model_read.cpp
  model_write.cpp
  nrrd.cpp
  numbered_files.cpp
  standard_order.cpp
  table_read.cpp
  text_file.cpp
  tiff_stack.cpp
  units.cpp
  dicom/placement.cpp
  dicom/scan.cpp
  dicom/stacks.cpp)
target_compile_options(voxseg_io_headers PRIVATE $<$<CONFIG:Release>:-O1>)

add_library(voxseg_io STATIC
  alignment.cpp
  atlas_file.cpp
  byte_source.cpp
  channel_stack.cpp
  deflate.cpp
  inflate.cpp
  layout.cpp
  mask_values.cpp
  nifti_read.cpp
  nifti_write.cpp
  number_source.cpp
  outputs.cpp
  picture.cpp
  png.cpp
  stored_voxels.cpp
  tiff_read.cpp
  tiff_write.cpp
  volume_writer.cpp
  worker.cpp
  dicom/decode.cpp
  dicom/describe.cpp
  dicom/document.cpp
  dicom/folder.cpp
  $<TARGET_OBJECTS:voxseg_io_headers>)

foreach(target voxseg_io voxseg_io_headers)
  # Most of a file's compile time is other libraries' templates, which all can share.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  voxseg_show_folder(${target} PUBLIC)
  target_include_directories(${target} SYSTEM PRIVATE
    ${ITK_INCLUDE_DIRS} ${NIFTI2_INCLUDE_DIR} ${ISAL_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
  target_link_libraries(${target}
    PUBLIC voxseg_base
    PRIVATE ${ITK_LIBRARIES} ${ISAL_LIBRARY} nlohmann_json::nlohmann_json PNG::PNG TIFF::TIFF
            ZLIB::ZLIB)
endforeach()
