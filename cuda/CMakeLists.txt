if(VOXSEG_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()

if(NOT VOXSEG_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(NOTICE "voxseg: building without the CUDA Toolkit (12 or newer), so for the CPU only")
  add_library(voxseg_cuda STATIC without_cuda.cpp)
  target_link_libraries(voxseg_cuda PUBLIC voxseg_core)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# Machine code runs on later GPUs of the same major version. The last entry also brings PTX, which
# the driver compiles for anything newer.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120-real 90-virtual)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 70-real 80-real 90-real 90-virtual)
  endif()
endif()
enable_language(CUDA)

add_library(voxseg_cuda STATIC
  counters.cpp
  device_volume.cpp
  gpu_backend.cpp
  gpu_device.cpp
  gpu_lookup.cpp
  gpu_stencil.cpp
  launcher.cpp
  runtime.cpp
  slab_copy.cpp
  survey.cpp
  channel_passes.cu
  fast_sweep.cu
  few_channel_passes.cu
  general_sweep.cu
  hard_passes.cu
  lookup.cu
  mixture_pass.cu
  publish.cu
  stencils.cu)
# The kernels keep to C++17, because CMake before 3.25.2 does not know that nvcc has C++20.
set_target_properties(voxseg_cuda PROPERTIES CUDA_STANDARD 17)
set(nvcc_options --fmad=false -lineinfo -Xcompiler=-Wall,-Wextra
    $<$<BOOL:${VOXSEG_WERROR}>:-Werror=all-warnings>)
target_compile_options(voxseg_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
# The static runtime loads the driver only when asked to, so the program starts without one.
set_target_properties(voxseg_cuda PROPERTIES CUDA_RUNTIME_LIBRARY None)
target_link_libraries(voxseg_cuda PUBLIC voxseg_core PRIVATE CUDA::cudart_static)
