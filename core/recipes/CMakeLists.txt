voxseg_layer(voxseg_recipes USES voxseg_atlas voxseg_measure)
# The atlas is compiled in, so that the program needs no file beside it.
set(atlas ${PROJECT_SOURCE_DIR}/data/head.atlas)
set_source_files_properties(brain/built_in_atlas.cpp PROPERTIES
  COMPILE_DEFINITIONS VOXSEG_ATLAS="${atlas}" OBJECT_DEPENDS ${atlas})
