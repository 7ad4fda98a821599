voxseg_layer(voxseg_fit USES voxseg_ops)
