// What both searches of a table share: which part of it a block takes, and how it reports.
#pragma once

#include "cuda/ops/lookup/kernels.hpp"

namespace voxseg::cuda {

struct Unit {
  __device__ explicit Unit(const LookupArguments& arguments) {
    const std::uint64_t index = arguments.first_unit + blockIdx.x;
    first_voxel = index % arguments.tiles * kLookupTileVoxels;
    first_group = static_cast<std::uint32_t>(index / arguments.tiles) * arguments.groups_per_span;
    end_group = min(first_group + arguments.groups_per_span, arguments.table.groups);
  }

  std::uint64_t first_voxel;
  std::uint32_t first_group;
  std::uint32_t end_group;
};

/// Offers class k of the table's part. Costs are never negative, so their bits are in their order.
__device__ inline void merge(const LookupArguments& arguments, std::uint64_t voxel, unsigned k,
                             float cost) {
  if (!(cost < INFINITY)) return;
  atomicMax(&arguments.best[voxel],
            ~(LookupKey{bits_of(cost)} << 32 | (arguments.first_class + k)));
}

}  // namespace voxseg::cuda
