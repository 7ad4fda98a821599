#include "cuda/runtime.hpp"

#include <fmt/core.h>

#include <cstdio>

#include "core/base/error.hpp"

namespace voxseg::cuda {
namespace {

const char* remedy_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "Free some GPU memory, or use --device cpu";
    case cudaErrorLaunchTimeout:
      return "The display watchdog ended the work: lower --max-launch-ms, or use --device cpu";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "This build has no code for the GPU: build with its architecture in "
             "CMAKE_CUDA_ARCHITECTURES, or use --device cpu";
    case cudaErrorInvalidDevice:
      return "Run 'voxseg devices' to list the GPUs";
    default:
      return "Check the GPU with nvidia-smi, or use --device cpu, which gives the same labels";
  }
}

void warn_if_failed(cudaError_t status, const char* resource) {
  // After these the whole context is gone, and that has been reported.
  const bool is_sticky = status == cudaErrorLaunchTimeout || status == cudaErrorLaunchFailure ||
                         status == cudaErrorIllegalAddress;
  if (status == cudaSuccess || is_sticky) return;
  std::fprintf(stderr, "voxseg: warning: could not release %s: %s\n", resource,
               cudaGetErrorString(status));
}

}  // namespace

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears an error that is not sticky, so that later work is not blamed.
  throw Error(Fault::device, "",
              fmt::format("CUDA failed while {}: {} (error {})", doing, cudaGetErrorString(status),
                          static_cast<int>(status)),
              remedy_for(status));
}

void FreeDeviceMemory::operator()(void* memory) const {
  warn_if_failed(cudaFree(memory), "GPU memory");
}

void FreePinnedMemory::operator()(void* memory) const {
  warn_if_failed(cudaFreeHost(memory), "pinned memory");
}

void DestroyStream::operator()(cudaStream_t stream) const {
  warn_if_failed(cudaStreamDestroy(stream), "a CUDA stream");
}

void DestroyEvent::operator()(cudaEvent_t event) const {
  warn_if_failed(cudaEventDestroy(event), "a CUDA event");
}

Stream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return Stream(stream);
}

Event create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

}  // namespace voxseg::cuda
