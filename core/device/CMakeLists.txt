voxseg_layer(voxseg_device USES voxseg_base)
