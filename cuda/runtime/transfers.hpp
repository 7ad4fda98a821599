// The kernels that bring memory into shape. Each has a thread for an item.
#pragma once

#include <cstdint>

#include "cuda/runtime/kernel.hpp"

namespace voxseg::cuda {

/// Between a staged piece of dense rows, and those rows with their padding.
struct StagingArguments {
  char* staged;
  /// The row of the piece's first voxel, and its place in that row.
  char* first_row;
  std::uint32_t first_x;
  std::uint32_t width;
  std::uint32_t pitch;
  std::uint32_t voxel_bytes;
  /// See core/device/packing.hpp.
  std::uint32_t bits;
  /// Of the piece's voxels.
  std::uint32_t begin;
  std::uint32_t end;
};

Kernel<StagingArguments> unpack_kernel();
/// It leaves the voxels' bits as they are.
Kernel<StagingArguments> unpad_kernel();

constexpr std::size_t kClearedBytes = 16;

struct ClearArguments {
  char* memory;
  /// Of kClearedBytes.
  std::uint32_t items;
};

Kernel<ClearArguments> clear_kernel();

/// Hands the counters to the host, and leaves them 0. A kernel that writes to pinned memory follows
/// a pass sooner than a copy would, which must wait for another engine.
struct PublishArguments {
  Counter* on_gpu;
  Counter* on_host;
  std::uint32_t count;
};

Kernel<PublishArguments> publish_kernel();

}  // namespace voxseg::cuda
