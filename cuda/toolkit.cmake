# Finds the CUDA Toolkit. If it is there and wanted, sets VOXSEG_HAS_CUDA and how kernels compile.
if(VOXSEG_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT VOXSEG_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(NOTICE "voxseg: building without the CUDA Toolkit (12 or newer), so for the CPU only")
  return()
endif()
set(VOXSEG_HAS_CUDA ON)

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
  if(VOXSEG_QUICK)
    execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE has_no_gpu OUTPUT_QUIET ERROR_QUIET)
    list(GET CMAKE_CUDA_ARCHITECTURES 0 oldest)
    if(has_no_gpu OR CMAKE_VERSION VERSION_LESS 3.24)
      string(REPLACE real virtual CMAKE_CUDA_ARCHITECTURES ${oldest})
    else()
      set(CMAKE_CUDA_ARCHITECTURES native)
    endif()
  endif()
endif()
enable_language(CUDA)

# The kernels keep to C++17, because CMake before 3.25.2 does not know that nvcc has C++20.
set(CMAKE_CUDA_STANDARD 17)
set(nvcc_options --fmad=false -lineinfo -Xcompiler=-Wall,-Wextra
    $<$<BOOL:${VOXSEG_WERROR}>:-Werror=all-warnings>)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
# Targets link the static runtime themselves. It loads the driver only when asked to, so the program
# starts without one.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
