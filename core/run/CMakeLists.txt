find_package(spdlog REQUIRED)
find_library(SODIUM_LIBRARY sodium REQUIRED)

# What loops over no voxel is optimised less, which compiles far sooner.
add_library(voxseg_run_steps OBJECT
  channel_aligner.cpp
  classify.cpp
  device_choice.cpp
  device_pool.cpp
  given_inputs.cpp
  labelling.cpp
  label_rows.cpp
  outputs.cpp
  recipe_choice.cpp
  replacing.cpp
  report.cpp
  segment.cpp
  batch/batch.cpp
  batch/bids_dataset.cpp
  batch/bids_derivatives.cpp
  batch/changes.cpp
  batch/earlier_results.cpp
  batch/lease.cpp
  batch/index_page.cpp
  batch/item.cpp
  batch/joint_subject.cpp
  batch/kept_heaps.cpp
  batch/list.cpp
  batch/migration.cpp
  batch/participants.cpp
  batch/ranking.cpp
  batch/records.cpp
  batch/results.cpp
  batch/runner.cpp
  batch/secret_key.cpp
  batch/subjects.cpp
  batch/summaries.cpp
  batch/tables.cpp
  batch/volume_columns.cpp
  options/fields.cpp
  options/idle.cpp
  options/option.cpp
  options/table.cpp
  options/values.cpp)
target_compile_options(voxseg_run_steps PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(voxseg_run_steps PRIVATE VOXSEG_VERSION="${PROJECT_VERSION}")

add_library(voxseg_run STATIC
  atlas_files.cpp
  comparison.cpp
  label_values.cpp
  map_files.cpp
  phantom_files.cpp
  subject.cpp
  tables.cpp
  transform_files.cpp
  $<TARGET_OBJECTS:voxseg_run_steps>)

foreach(target voxseg_run voxseg_run_steps)
  # Most of a file's compile time is the JSON and logging templates, which all can share.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  voxseg_show_folder(${target} PUBLIC)
  target_link_libraries(${target}
    PUBLIC voxseg_cuda voxseg_recipes voxseg_io voxseg_phantom nlohmann_json::nlohmann_json spdlog::spdlog
    PRIVATE voxseg_view ${SODIUM_LIBRARY})
endforeach()
