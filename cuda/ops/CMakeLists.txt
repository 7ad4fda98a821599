voxseg_layer(voxseg_cuda_ops USES voxseg_ops voxseg_cuda)
target_link_libraries(voxseg_cuda_ops PRIVATE CUDA::cudart_static)
