// Hands a pass's counters to the host. A kernel that writes to pinned memory follows the pass
// sooner than a copy would, which must wait for another engine.
#include "cuda/warp.cuh"

namespace voxseg::cuda {
namespace {

__global__ void publish(const PublishArguments arguments) {
  await_previous_kernel();
  const unsigned i = blockIdx.x * kBlockThreads + threadIdx.x;
  if (i < arguments.count) arguments.on_host[i] = arguments.on_device[i];
}

}  // namespace

Kernel<PublishArguments> publish_kernel() {
  return {"the report of a pass", reinterpret_cast<const void*>(publish)};
}

}  // namespace voxseg::cuda
