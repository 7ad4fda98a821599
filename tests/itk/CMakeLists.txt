find_package(ITK 5 REQUIRED COMPONENTS ITKIOMeta ITKIONIFTI ITKIONRRD)
add_executable(voxseg-plain-itk plain_reader.cpp)
target_include_directories(voxseg-plain-itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(voxseg-plain-itk PRIVATE ${ITK_LIBRARIES})
