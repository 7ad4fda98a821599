find_package(CLI11 REQUIRED)

add_executable(voxseg-rates cpu_ceilings.cpp rates.cpp)
target_link_libraries(voxseg-rates PRIVATE
  voxseg_test_data voxseg_cuda CLI11::CLI11 nlohmann_json::nlohmann_json)
# It only calls what is timed, and compiling CLI11 at full optimisation is slow.
set_source_files_properties(rates.cpp PROPERTIES COMPILE_OPTIONS -O1)
if(VOXSEG_HAS_CUDA)
  target_sources(voxseg-rates PRIVATE gpu_ceilings.cu)
  target_link_libraries(voxseg-rates PRIVATE CUDA::cudart_static)
  target_compile_definitions(voxseg-rates PRIVATE VOXSEG_HAS_CUDA)
endif()
