find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_library(voxseg_core STATIC
  buffer.cpp
  grid.cpp
  parallel.cpp
  phantom.cpp
  algo/anneal.cpp
  algo/class_summary.cpp
  algo/fit.cpp
  algo/histogram_passes.cpp
  algo/mixture.cpp
  algo/optimal_partition.cpp
  algo/pipeline.cpp
  algo/survey.cpp
  cpu/cpu_device.cpp
  cpu/instruction_set.cpp
  cpu/intensity_passes.cpp
  cpu/sweep.cpp
  schedule/planner.cpp)
target_include_directories(voxseg_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(voxseg_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(voxseg_core PUBLIC fmt::fmt PRIVATE TBB::tbb)
