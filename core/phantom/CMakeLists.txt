voxseg_layer(voxseg_phantom USES voxseg_base)
