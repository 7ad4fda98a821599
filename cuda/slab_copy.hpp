// Copies between whole volumes on the host and their slabs on the GPU.
#pragma once

#include <span>

#include "core/schedule/slabs.hpp"
#include "cuda/launcher.hpp"

namespace voxseg::cuda {

/// Volumes of one kind, one after another.
struct HostVolumes {
  HostVolumes() = default;
  /// Constant ones may only go to the GPU.
  template <class T>
  HostVolumes(std::span<T> all, const Extent& volume_extent)
      : start(const_cast<char*>(reinterpret_cast<const char*>(all.data()))),
        count(all.size() / volume_extent.voxels()),
        voxel_bytes(sizeof(T)),
        extent(volume_extent) {}

  char* start = nullptr;
  std::size_t count = 0;
  std::size_t voxel_bytes = 1;
  Extent extent;
};

/// The rows `held` of each. Rows are `pitch` voxels apart, and volumes `plane`.
struct SlabVolumes {
  char* start;
  std::size_t pitch;
  std::size_t plane;
  Box held;
};

enum class Direction { to_gpu, to_host };

/// `box` must lie within the slab.
void copy_box(Launcher& launcher, const HostVolumes& host, const SlabVolumes& slab, const Box& box,
              Direction direction);

}  // namespace voxseg::cuda
