find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(NOTICE "voxseg: Catch2 is not installed, so the tests are skipped")
  return()
endif()

add_library(voxseg_test_support STATIC
  parity/parity.cpp
  reference/reference.cpp
  support/catch_main.cpp
  support/volumes.cpp)
target_link_libraries(voxseg_test_support PUBLIC voxseg_core Catch2::Catch2)
target_compile_definitions(voxseg_test_support PUBLIC VOXSEG_CATCH_MAJOR=${Catch2_VERSION_MAJOR})

add_executable(voxseg-tests
  parity/cpu_test.cpp
  unit/fit_test.cpp
  unit/main.cpp
  unit/math_test.cpp
  unit/planner_test.cpp
  unit/robustness_test.cpp
  unit/sampler_test.cpp)
target_link_libraries(voxseg-tests PRIVATE voxseg_test_support)
add_test(NAME unit COMMAND voxseg-tests)

add_executable(voxseg-gpu-tests parity/gpu_test.cpp)
target_link_libraries(voxseg-gpu-tests PRIVATE voxseg_test_support voxseg_cuda)
add_test(NAME gpu COMMAND voxseg-gpu-tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

add_executable(voxseg-rates bench/rates.cpp)
target_link_libraries(voxseg-rates PRIVATE voxseg_cuda)
