if(NOT VOXSEG_HAS_CUDA)
  add_library(voxseg_cuda STATIC without_cuda.cpp)
  target_link_libraries(voxseg_cuda PUBLIC voxseg_core)
  return()
endif()

add_library(voxseg_cuda STATIC
  cost_bounds.cpp
  counters.cpp
  device_volume.cpp
  gpu_backend.cpp
  gpu_device.cpp
  gpu_lookup.cpp
  gpu_stencil.cpp
  launcher.cpp
  plain_terms.cpp
  quick_rule.cpp
  runtime.cpp
  slab_copy.cpp
  survey.cpp
  fast_sweep.cu
  few_channel_passes.cu
  general_passes.cu
  general_sweep.cu
  hard_passes.cu
  lookup.cu
  many_channel_kmeans.cu
  many_channel_passes.cu
  mixture_pass.cu
  publish.cu
  shortlist.cu
  stencils.cu)
target_link_libraries(voxseg_cuda PUBLIC voxseg_core PRIVATE CUDA::cudart_static)
