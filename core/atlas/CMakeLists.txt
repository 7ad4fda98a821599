find_package(ZLIB REQUIRED)

voxseg_layer(voxseg_atlas USES voxseg_registration)
target_link_libraries(voxseg_atlas PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
# It loops over no voxel, and the JSON templates compile far sooner so.
set_source_files_properties(description_json.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
