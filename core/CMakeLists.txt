find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(hwy REQUIRED)

add_library(voxseg_core STATIC
  buffer.cpp
  digest.cpp
  grid.cpp
  parallel.cpp
  phantom.cpp
  triangle.cpp
  algo/anneal.cpp
  algo/bias_field.cpp
  algo/class_summary.cpp
  algo/classify.cpp
  algo/discord.cpp
  algo/fit.cpp
  algo/histogram_passes.cpp
  algo/maps.cpp
  algo/mixture.cpp
  algo/noise.cpp
  algo/optimal_partition.cpp
  algo/outliers.cpp
  algo/pipeline.cpp
  algo/preparation.cpp
  algo/priors.cpp
  algo/pure_voxels.cpp
  algo/recovery.cpp
  algo/segmentation.cpp
  algo/start.cpp
  algo/survey.cpp
  algo/terms.cpp
  algo/window.cpp
  cpu/cpu_device.cpp
  cpu/denoise.cpp
  cpu/instruction_set.cpp
  cpu/intensity_passes.cpp
  cpu/label_histogram.cpp
  cpu/look_up.cpp
  cpu/proposing_sweep.cpp
  cpu/random_words.cpp
  cpu/stencils.cpp
  cpu/weighing_sweep.cpp
  schedule/planner.cpp
  schedule/slabs.cpp
  schedule/strips.cpp)
target_include_directories(voxseg_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(voxseg_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(voxseg_core PUBLIC fmt::fmt PRIVATE hwy::hwy TBB::tbb)
# Highway includes the file again for each target, and must ask no more of a processor than
# cpu/instruction_set.cpp checks.
set_source_files_properties(cpu/random_words.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
    "HWY_BASELINE_TARGETS=HWY_BASELINE_SCALAR;HWY_DISABLE_BMI2_FMA;HWY_DISABLE_F16C;HWY_DISABLE_PCLMUL_AES")
