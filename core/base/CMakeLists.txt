find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

voxseg_layer(voxseg_base USES voxseg_math fmt::fmt)
target_include_directories(voxseg_base SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_include_directories(voxseg_base PUBLIC ${PROJECT_SOURCE_DIR}/core/include)
target_link_libraries(voxseg_base PRIVATE TBB::tbb)
