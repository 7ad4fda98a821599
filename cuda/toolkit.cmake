# Finds the CUDA Toolkit, or for a machine with a driver fetches its compiler. If it is there and
# wanted, sets VOXSEG_HAS_CUDA and how kernels compile.

# Sets `version` to that of NVIDIA's driver; to "unknown" if it does not answer; or to "".
function(voxseg_find_driver version)
  execute_process(COMMAND nvidia-smi --query-gpu=driver_version --format=csv,noheader
                  OUTPUT_VARIABLE said RESULT_VARIABLE status ERROR_QUIET)
  if(EXISTS /proc/driver/nvidia/version)
    file(READ /proc/driver/nvidia/version said)
  endif()
  if(said MATCHES "([0-9][0-9][0-9]+)\\.[0-9]+")
    set(${version} ${CMAKE_MATCH_1} PARENT_SCOPE)
  elseif(status EQUAL 0)
    set(${version} unknown PARENT_SCOPE)
  else()
    set(${version} "" PARENT_SCOPE)
  endif()
endfunction()

set(fetched ${PROJECT_BINARY_DIR}/cuda-toolkit)
if(VOXSEG_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  voxseg_find_driver(driver)
endif()
if(VOXSEG_CUDA AND (driver OR VOXSEG_NEEDS_CUDA) AND NOT (CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE))
  set(remedy "Install the CUDA Toolkit (12 or newer), or set VOXSEG_CUDA=OFF in the environment to build for the CPU alone.")
  if(driver LESS 580 AND NOT VOXSEG_NEEDS_CUDA)
    message(FATAL_ERROR "voxseg: PyPI has only CUDA 13's compiler, which needs driver 580; this one is ${driver}. ${remedy}")
  endif()
  message(NOTICE "voxseg: there is no CUDA Toolkit, so its compiler is fetched from PyPI")
  execute_process(COMMAND ${PROJECT_SOURCE_DIR}/scripts/fetch-cuda ${fetched} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "voxseg: the CUDA compiler could not be fetched. ${remedy}")
  endif()
  # What the search has kept may be of a toolkit that is too old.
  get_directory_property(kept VARIABLES)
  list(FILTER kept INCLUDE REGEX "^CUDA(Toolkit)?_")
  foreach(name ${kept})
    unset(${name} CACHE)
    unset(${name})
  endforeach()
  set(CUDAToolkit_ROOT ${fetched}/nvidia/cu13 CACHE PATH "The CUDA Toolkit")
  find_package(CUDAToolkit 12 REQUIRED)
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
# Source lines serve profilers, and are most of a kernel's size.
set(nvcc_options --fmad=false -Xcompiler=-Wall,-Wextra $<$<CONFIG:Debug,RelWithDebInfo>:-lineinfo>
    $<$<BOOL:${VOXSEG_WERROR}>:-Werror=all-warnings>)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_options}>")
# Targets link the static runtime themselves. It loads the driver only when asked to, so the program
# starts without one.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
