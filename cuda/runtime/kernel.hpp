// What kernels and their launcher agree on.
#pragma once

#include <cstddef>

namespace voxseg::cuda {

constexpr unsigned kWarpLanes = 32;
constexpr unsigned kBlockWarps = 4;
constexpr unsigned kBlockThreads = kBlockWarps * kWarpLanes;

/// Its blocks have kBlockThreads. A thread's stack must stay under a kilobyte, or its first launch
/// would wait for the driver to make room.
struct AnyKernel {
  /// For errors and profilers, such as "a sweep".
  const char* name;
  const void* entry;
  std::size_t shared_bytes = 0;
};

/// A kernel whose one parameter is an `Arguments`.
template <class Arguments>
struct Kernel : AnyKernel {
  static_assert(sizeof(Arguments) <= 4096, "Pascal, and CUDA before 12.1, take no more.");

  Kernel(const char* own_name, void (*function)(Arguments), std::size_t dynamic_shared_bytes = 0)
      : AnyKernel{own_name, reinterpret_cast<const void*>(function), dynamic_shared_bytes} {}
};

/// An operation's counter, as atomics take it.
using Counter = unsigned long long;

#ifdef __CUDACC__
// It lets a kernel take its argument's address without a copy. Pascal must copy.
#if __CUDA_ARCH__ >= 700
#define VOXSEG_GRID_CONSTANT __grid_constant__
#else
#define VOXSEG_GRID_CONSTANT
#endif

/// A kernel may start while the one before it in its chunk is finishing, and must call this before
/// it touches what that may use. It also lets the next kernel start early in its turn.
__device__ inline void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}
#endif

}  // namespace voxseg::cuda
