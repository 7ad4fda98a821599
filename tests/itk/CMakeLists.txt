find_package(ITK 5 REQUIRED COMPONENTS ITKIOGIPL ITKIOMeta ITKIOMINC ITKIOMRC ITKIONIFTI ITKIONRRD ITKIOTIFF ITKIOVTK)
add_executable(voxseg-plain-itk plain_reader.cpp)
target_include_directories(voxseg-plain-itk SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
target_link_libraries(voxseg-plain-itk PRIVATE ${ITK_LIBRARIES})
