#include "cuda/runtime/runtime.hpp"

#include <fmt/format.h>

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
      return "This build has no code that the GPU and its driver can run: install voxseg's wheel "
             "or tarball, which serve Pascal and later, or use --device cpu";
    case cudaErrorInvalidDevice:
      return "Run 'voxseg devices' to list the GPUs";
    default:
      return "Check the GPU with nvidia-smi, or use --device cpu, which gives the same labels";
  }
}

}  // namespace

bool is_fatal(cudaError_t status) {
  switch (status) {
    // A card that has failed so fails the next job at once, and would seem the least busy.
    case cudaErrorECCUncorrectable:
    case cudaErrorNvlinkUncorrectable:
    case cudaErrorUnknown:
    // After these, the CUDA Runtime's documentation says, the process must be relaunched.
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
#if CUDART_VERSION >= 12080
    case cudaErrorContained:
    case cudaErrorTensorMemoryLeak:
#endif
      return true;
    default:
      return false;
  }
}

void warn_if_failed(cudaError_t status, const char* resource) {
  // After a fatal error the whole context is gone, and that has been reported.
  if (status == cudaSuccess || is_fatal(status)) return;
  // It is gone too in a process that is ending, and was never a forked one's.
  if (status == cudaErrorCudartUnloading || status == cudaErrorInitializationError) return;
  std::fprintf(stderr, "voxseg: warning: could not release %s: %s\n", resource,
               cudaGetErrorString(status));
}

void Health::check(cudaError_t status, std::string_view doing) {
  if (is_fatal(status)) lost_ = status;
  cuda::check(status != cudaSuccess ? status : lost_.load(), doing);
}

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

void Release::operator()(cudaStream_t stream) const {
  warn_if_failed(cudaStreamDestroy(stream), "a CUDA stream");
}

void Release::operator()(cudaEvent_t event) const {
  warn_if_failed(cudaEventDestroy(event), "a CUDA event");
}

void Release::operator()(cudaMemPool_t pool) const {
  warn_if_failed(cudaMemPoolDestroy(pool), "a pool of GPU memory");
}

OwnStream create_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return OwnStream(stream);
}

Event create_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

Pool create_pool(int device) {
  constexpr std::string_view kDoing = "creating a pool of GPU memory";
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t handle = nullptr;
  check(cudaMemPoolCreate(&handle, &properties), kDoing);
  Pool pool(handle);
  std::uint64_t kept_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &kept_bytes), kDoing);
  return pool;
}

DeviceMemory<char> allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating GPU memory");
  return DeviceMemory<char>(static_cast<char*>(memory));
}

PinnedMemory<char> allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, bytes), "allocating pinned memory");
  return PinnedMemory<char>(static_cast<char*>(memory));
}

}  // namespace voxseg::cuda
