#pragma once

#include <algorithm>
#include <vector>

#include "core/base/image.hpp"
#include "core/base/parallel.hpp"
#include "core/math/patch.hpp"
#include "core/math/philox.hpp"

namespace voxseg {

/// The voxels that are inside among one from each run of `stride`. Each is at a random place in its
/// run, so that they cannot keep step with the rows.
inline std::vector<std::size_t> sample_voxels(std::span<const Label> labels, std::size_t stride) {
  std::vector<std::size_t> voxels;
  // Each label is a cache miss, so many are asked for before the first is read.
  constexpr std::size_t kAtOnce = 256;
  for (std::size_t start = 0; start < labels.size();) {
    const auto kept = std::ssize(voxels);
    for (std::size_t i = 0; i < kAtOnce && start < labels.size(); ++i, start += stride) {
      const std::size_t voxel = start + (stride == 1 ? 0 : philox({}, start).a % stride);
      if (voxel >= labels.size()) continue;
      __builtin_prefetch(&labels[voxel]);
      voxels.push_back(voxel);
    }
    voxels.erase(std::remove_if(voxels.begin() + kept, voxels.end(),
                                [&](std::size_t voxel) { return labels[voxel] == kOutside; }),
                 voxels.end());
  }
  return voxels;
}

inline Site site_of(std::size_t voxel, const Extent& extent) {
  return {static_cast<std::int32_t>(voxel % extent.x),
          static_cast<std::int32_t>(voxel / extent.x % extent.y),
          static_cast<std::int32_t>(voxel / extent.x / extent.y)};
}

}  // namespace voxseg
