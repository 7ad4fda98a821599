#include "core/device/packing.hpp"
#include "cuda/runtime/transfers.hpp"

namespace voxseg::cuda {
namespace {

__device__ std::uint32_t own_item() {
  return blockIdx.x * kBlockThreads + threadIdx.x;
}

/// Calls `visit(the voxel in its row, its index in the piece)` if the thread has one.
template <class Visit>
__device__ void with_voxel(const StagingArguments& arguments, const Visit& visit) {
  const std::uint32_t index = arguments.begin + own_item();
  if (index >= arguments.end) return;
  const std::uint32_t place = arguments.first_x + index;
  const std::uint64_t voxel =
      std::uint64_t{place / arguments.width} * arguments.pitch + place % arguments.width;
  if (arguments.voxel_bytes == 1) {
    visit(reinterpret_cast<std::uint8_t*>(arguments.first_row)[voxel], index);
  } else if (arguments.voxel_bytes == 2) {
    visit(reinterpret_cast<std::uint16_t*>(arguments.first_row)[voxel], index);
  } else {
    visit(reinterpret_cast<std::uint32_t*>(arguments.first_row)[voxel], index);
  }
}

__global__ void unpack(const StagingArguments arguments) {
  with_voxel(arguments, [&](auto& voxel, std::uint32_t index) {
    voxel = unpacked(arguments.staged, index, arguments.bits, sizeof(voxel));
  });
}

__global__ void unpad(const StagingArguments arguments) {
  with_voxel(arguments, [&](auto voxel, std::uint32_t index) {
    reinterpret_cast<decltype(voxel)*>(arguments.staged)[index] = voxel;
  });
}

__global__ void clear(const ClearArguments arguments) {
  static_assert(sizeof(uint4) == kClearedBytes);
  if (own_item() < arguments.items) reinterpret_cast<uint4*>(arguments.memory)[own_item()] = {};
}

__global__ void publish(const PublishArguments arguments) {
  if (own_item() >= arguments.count) return;
  arguments.on_host[own_item()] = arguments.on_gpu[own_item()];
  arguments.on_gpu[own_item()] = 0;
}

}  // namespace

Kernel<StagingArguments> unpack_kernel() {
  return {"an upload", unpack};
}

Kernel<StagingArguments> unpad_kernel() {
  return {"a download", unpad};
}

Kernel<ClearArguments> clear_kernel() {
  return {"a clearing of memory", clear};
}

Kernel<PublishArguments> publish_kernel() {
  return {"the report of a pass", publish};
}

}  // namespace voxseg::cuda
