find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)

add_executable(voxseg
  classify.cpp
  command_line.cpp
  device_choice.cpp
  devices.cpp
  info.cpp
  interrupts.cpp
  labelling.cpp
  main.cpp
  phantom.cpp
  presets.cpp
  report.cpp
  segment.cpp
  subject.cpp)
target_compile_definitions(voxseg PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")
target_link_libraries(voxseg PRIVATE
  voxseg_io voxseg_cuda CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
