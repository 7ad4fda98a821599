find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

add_executable(voxseg
  classify.cpp
  compare.cpp
  console.cpp
  device_choice.cpp
  device_pool.cpp
  devices.cpp
  info.cpp
  interrupts.cpp
  labelling.cpp
  main.cpp
  phantom.cpp
  presets.cpp
  report.cpp
  segment.cpp
  subject.cpp
  batch/batch.cpp
  batch/bids.cpp
  batch/index_page.cpp
  batch/item.cpp
  batch/list.cpp
  batch/records.cpp
  batch/summary.cpp
  cli/command_line.cpp
  cli/config.cpp
  cli/groups.cpp
  cli/names.cpp)
# Most of each file's compile time is the JSON and logging templates, which a batch of files shares.
set_target_properties(voxseg PROPERTIES UNITY_BUILD ON)
# ITK may lie outside the loader's own folders.
set_target_properties(voxseg PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_definitions(voxseg PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxseg PRIVATE
  voxseg_io voxseg_view voxseg_cuda CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
# Parsing takes no time, and compiling CLI11 at full optimisation does.
set_source_files_properties(cli/command_line.cpp cli/config.cpp cli/groups.cpp cli/names.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)
