voxseg_layer(voxseg_model USES voxseg_ops)
