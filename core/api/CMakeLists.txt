# The shared library. The command and the Python module use it too, so the kernels are there once.
add_library(voxseg_library SHARED arrays.cpp given.cpp guard.cpp origin.cpp save.cpp segmenter.cpp)
add_library(voxseg::voxseg ALIAS voxseg_library)
set_target_properties(voxseg_library PROPERTIES OUTPUT_NAME voxseg EXPORT_NAME voxseg UNITY_BUILD ON
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT SKBUILD)  # A wheel holds no links.
  set_target_properties(voxseg_library PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
voxseg_show_folder(voxseg_library PRIVATE)
target_compile_definitions(voxseg_library PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")
target_compile_features(voxseg_library INTERFACE cxx_std_17)
target_include_directories(voxseg_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(voxseg_library PRIVATE voxseg_run voxseg_view)
# Only our own symbols are seen, so that its CUDA runtime never meets a program's own.
target_link_options(voxseg_library PRIVATE
  "LINKER:--whole-archive,$<TARGET_FILE:voxseg_run>,$<TARGET_FILE:voxseg_io>,$<TARGET_FILE:voxseg_base>,--no-whole-archive"
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic-functions)
add_dependencies(voxseg_library voxseg-reader)
