find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(hwy REQUIRED)

add_library(voxseg_core STATIC
  base/buffer.cpp
  base/digest.cpp
  base/grid.cpp
  base/parallel.cpp
  phantom/phantom.cpp
  base/triangle.cpp
  fit/anneal.cpp
  fit/bias_field.cpp
  fit/class_summary.cpp
  fit/classify.cpp
  fit/cut_weight.cpp
  fit/fit.cpp
  fit/histogram_passes.cpp
  fit/maps.cpp
  fit/mixture.cpp
  fit/noise.cpp
  fit/optimal_partition.cpp
  fit/outliers.cpp
  fit/pipeline.cpp
  fit/preparation.cpp
  fit/priors.cpp
  fit/pure_voxels.cpp
  fit/recovery.cpp
  fit/segmentation.cpp
  fit/start.cpp
  fit/survey.cpp
  fit/terms.cpp
  fit/window.cpp
  cpu/cpu_device.cpp
  cpu/denoise.cpp
  base/instruction_set.cpp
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
# base/instruction_set.cpp checks.
set_source_files_properties(cpu/random_words.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_DEFINITIONS
    "HWY_BASELINE_TARGETS=HWY_BASELINE_SCALAR;HWY_DISABLE_BMI2_FMA;HWY_DISABLE_F16C;HWY_DISABLE_PCLMUL_AES")
