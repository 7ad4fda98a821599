add_library(voxseg_math INTERFACE)
voxseg_show_folder(voxseg_math INTERFACE)
