// Checked calls into the CUDA runtime, and owners for its resources.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <string_view>

namespace voxseg::cuda {

/// Throws a device error that says what failed while `doing` what, and the remedy.
void check(cudaError_t status, std::string_view doing);

// Releasing can only warn: it runs in destructors, often while an error is on its way up.
struct FreeDeviceMemory {
  void operator()(void* memory) const;
};
struct FreePinnedMemory {
  void operator()(void* memory) const;
};
struct DestroyStream {
  void operator()(cudaStream_t stream) const;
};
struct DestroyEvent {
  void operator()(cudaEvent_t event) const;
};

template <class T>
using DeviceMemory = std::unique_ptr<T, FreeDeviceMemory>;
template <class T>
using PinnedMemory = std::unique_ptr<T, FreePinnedMemory>;
using Stream = std::unique_ptr<CUstream_st, DestroyStream>;
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

Stream create_stream();
Event create_event();

}  // namespace voxseg::cuda
