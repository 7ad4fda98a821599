voxseg_layer(voxseg_measure USES voxseg_ops)
