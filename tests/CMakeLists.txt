find_package(Catch2 QUIET)
if(NOT Catch2_FOUND)
  message(NOTICE "voxseg: Catch2 is not installed, so the tests are skipped")
  return()
endif()

add_library(voxseg_test_data STATIC support/loaded.cpp support/trial.cpp support/volumes.cpp)
target_link_libraries(voxseg_test_data PUBLIC voxseg_recipes voxseg_phantom)
target_include_directories(voxseg_test_data PUBLIC ${PROJECT_SOURCE_DIR})

add_library(voxseg_test_support STATIC
  parity/alignment.cpp
  parity/distances.cpp
  parity/parity.cpp
  parity/operations.cpp
  parity/regions.cpp
  parity/resampling.cpp
  parity/warps.cpp
  parity/sheets.cpp
  reference/reference.cpp
  support/catch_main.cpp)
# Catch2 v2 must be included there first.
set_source_files_properties(support/catch_main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(voxseg_test_support PUBLIC voxseg_test_data Catch2::Catch2)
target_compile_definitions(voxseg_test_support PUBLIC VOXSEG_CATCH_MAJOR=${Catch2_VERSION_MAJOR})

add_library(voxseg_test_atlases STATIC parity/atlas_scans.cpp)
target_link_libraries(voxseg_test_atlases PUBLIC voxseg_test_support voxseg_run)

add_executable(voxseg-tests
  parity/cpu_test.cpp
  unit/denoise_test.cpp
  unit/error_test.cpp
  unit/fit_test.cpp
  unit/limits_test.cpp
  unit/main.cpp
  unit/math_test.cpp
  unit/mixed_blocks_test.cpp
  unit/mixels_test.cpp
  unit/plan_test.cpp
  unit/queue_test.cpp
  unit/quick_rule_test.cpp
  unit/registration_test.cpp
  unit/robustness_test.cpp
  unit/sampler_test.cpp
  unit/slabs_test.cpp
  unit/statistics_test.cpp
  unit/summary_test.cpp
  unit/transform_test.cpp)
target_link_libraries(voxseg-tests PRIVATE voxseg_test_support)
find_path(BOOST_GRAPH_INCLUDE_DIR boost/graph/adjacency_list.hpp)
if(BOOST_GRAPH_INCLUDE_DIR)
  target_sources(voxseg-tests PRIVATE reference/graph_cut.cpp unit/optimum_test.cpp)
  target_include_directories(voxseg-tests SYSTEM PRIVATE ${BOOST_GRAPH_INCLUDE_DIR})
else()
  message(NOTICE "voxseg: Boost.Graph is not installed, so the test against a graph cut is skipped")
endif()
if(VOXSEG_HAS_CUDA)
  target_sources(voxseg-tests PRIVATE unit/cuda_error_test.cpp)
  target_link_libraries(voxseg-tests PRIVATE voxseg_cuda CUDA::cudart_static)
  find_file(CUDA_TYPES_HEADER driver_types.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  target_compile_definitions(voxseg-tests PRIVATE VOXSEG_CUDA_TYPES_HEADER="${CUDA_TYPES_HEADER}")
else()
  target_sources(voxseg-tests PRIVATE ../cuda/ops/sweep/quick_rule.cpp)
endif()
add_test(NAME unit COMMAND voxseg-tests)

add_executable(voxseg-gpu-tests
  parity/gpu_budget_test.cpp
  parity/gpu_fault_test.cpp
  parity/gpu_jobs_test.cpp
  parity/gpu_main.cpp
  parity/gpu_operations_test.cpp
  parity/gpu_passes_test.cpp
  parity/gpu_sweeps_test.cpp)
# The files share most of their headers.
set_target_properties(voxseg-gpu-tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(voxseg-gpu-tests PRIVATE voxseg_test_atlases)
if(VOXSEG_HAS_CUDA)
  target_sources(voxseg-gpu-tests PRIVATE parity/gpu_memory_test.cpp)
  target_link_libraries(voxseg-gpu-tests PRIVATE voxseg_cuda CUDA::cudart_static)
endif()
add_test(NAME gpu COMMAND voxseg-gpu-tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

add_subdirectory(bench)
add_subdirectory(fuzz)
add_subdirectory(itk)
add_subdirectory(run)
# The system's Python comes first, as that is where scripts/test installs the modules.
find_program(PYTHON python3 HINTS /usr/bin)
if(VOXSEG_PYTHON)
  set(PYTHON ${Python_EXECUTABLE})
endif()
execute_process(COMMAND ${PYTHON} -c "import nibabel, PIL, pydicom, pytest, sklearn, tifffile, xdist"
                RESULT_VARIABLE modules_missing OUTPUT_QUIET ERROR_QUIET)
if(NOT modules_missing)
  add_test(NAME cli COMMAND ${PYTHON} -B -m pytest -q -rfEs -n auto -p no:cacheprovider
                            ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(cli PROPERTIES ENVIRONMENT
    "VOXSEG_BUILD=${PROJECT_BINARY_DIR};VOXSEG_SANITIZED=$<BOOL:${VOXSEG_SANITIZE}>")
else()
  message(NOTICE "voxseg: the command-line tests are skipped; scripts/test installs what they need")
endif()
