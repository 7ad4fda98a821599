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
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(voxseg PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
target_compile_definitions(voxseg PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")
target_include_directories(voxseg SYSTEM PRIVATE ${TOML_INCLUDE_DIR})
voxseg_show_folder(voxseg PRIVATE)
target_link_libraries(voxseg PRIVATE voxseg_library CLI11::CLI11 spdlog::spdlog)
# It sees the layers' headers, and gets their code from the library.
target_include_directories(voxseg PRIVATE $<TARGET_PROPERTY:voxseg_run,INTERFACE_INCLUDE_DIRECTORIES>)

if(VOXSEG_PYTHON)
  add_subdirectory(python)
endif()
