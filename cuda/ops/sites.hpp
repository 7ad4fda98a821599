// How a launch's threads find their voxels.
#pragma once

#include <vector>

#include "core/device/cost.hpp"
#include "core/math/patch.hpp"
#include "cuda/runtime/kernel.hpp"

namespace voxseg {
class Slab;
}

namespace voxseg::cuda {

/// Every `step`th site along each axis of a part of a patch, numbered with x running fastest.
struct Lattice {
  Site first;
  Site count;
  std::int32_t step;
};

/// Consecutive ones of them.
struct Sites {
  Patch patch;
  Lattice lattice;
  /// In steps from the lattice's first.
  Site start;
  std::uint32_t count;

  [[nodiscard]] VOXSEG_HOST_DEVICE Site operator[](std::uint32_t index) const {
    const auto width = static_cast<std::uint32_t>(lattice.count.x);
    const auto height = static_cast<std::uint32_t>(lattice.count.y);
    const std::uint32_t place = start.x + index;
    const std::uint32_t row = start.y + place / width;
    const auto along = [&](std::uint32_t steps) {
      return lattice.step * static_cast<std::int32_t>(steps);
    };
    return lattice.first +
           Site{along(place % width), along(row % height), along(start.z + row / height)};
  }
};

/// What the arguments of a kernel over sites start with. It takes them a grid apart.
struct SitesArguments {
  Sites sites;
  Counter* counters;
};

/// The same for a kernel over items.
struct ItemsArguments {
  Patch patch;
  std::uint64_t begin;
  std::uint64_t end;
  Counter* counters;
};

/// The rest of the arguments follow `arguments`, `bytes` in all. A site or an item has `threads`
/// threads.
void run_over_sites(const Slab& slab, const AnyKernel& kernel, Cost cost, unsigned threads,
                    SitesArguments& arguments, std::size_t bytes);
void run_over_items(const Slab& slab, const AnyKernel& kernel, Cost cost, std::uint64_t items,
                    unsigned threads, ItemsArguments& arguments, std::size_t bytes);

struct ItemsStage {
  Cost cost;
  std::uint64_t items;
  ItemsArguments* arguments;
};

/// Several in turn, of which a chunk may hold many. The kernel must `await_previous_kernel`.
void run_over_items(const Slab& slab, const AnyKernel& kernel,
                    const std::vector<ItemsStage>& stages, unsigned threads, std::size_t bytes);

/// A thread has a cell (core/device/layout.hpp), so x counts in cells. The cost is a voxel's.
void run_over_cells(const Slab& slab, const AnyKernel& kernel, Cost cost, SitesArguments& arguments,
                    std::size_t bytes);

#ifdef __CUDACC__
/// Calls `visit(index)` for the thread's share of `count`, of which each takes kThreads.
template <unsigned kThreads = 1, class Visit>
__device__ void for_own(std::uint32_t count, const Visit& visit) {
  for (std::uint32_t index = (blockIdx.x * kBlockThreads + threadIdx.x) / kThreads; index < count;
       index += gridDim.x * (kBlockThreads / kThreads)) {
    visit(index);
  }
}
#endif

}  // namespace voxseg::cuda
