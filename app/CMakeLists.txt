find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

add_executable(voxseg
  atlas.cpp
  batch.cpp
  class_table.cpp
  classify.cpp
  compare.cpp
  console.cpp
  devices.cpp
  info.cpp
  interrupts.cpp
  main.cpp
  manual.cpp
  phantom.cpp
  segment.cpp
  cli/command_line.cpp
  cli/config.cpp
  cli/names.cpp
  cli/rows.cpp)
# Nothing here loops over voxels, and most of the compile time is CLI11's and other templates.
set_target_properties(voxseg PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(voxseg PRIVATE $<$<CONFIG:Release>:-O1>)
# Its workers load the readers, and ITK may lie outside the loader's own folders. Under a sanitizer,
# dlopen follows only the older kind of search path.
add_dependencies(voxseg voxseg-readers)
set_target_properties(voxseg PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/../lib/voxseg" INSTALL_RPATH_USE_LINK_PATH ON)
target_link_options(voxseg PRIVATE LINKER:--disable-new-dtags)
target_compile_definitions(voxseg PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")
target_include_directories(voxseg SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
voxseg_show_folder(voxseg PRIVATE)
target_link_libraries(voxseg PRIVATE voxseg_run CLI11::CLI11 spdlog::spdlog)
