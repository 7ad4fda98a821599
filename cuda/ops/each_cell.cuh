// A faster GPU form for an operation on voxels that is light, or light for most of them. A thread
// takes a cell of a row (core/device/layout.hpp), and moves each volume's 16 voxels as one.
//
// The form derives from the operation, and adds `cell(patch, first site)`. That returns nothing; or
// a number, and these add up in the first counter; or the voxels that are `Left` to the operation.
#pragma once

#include "core/device/layout.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg::cuda {

/// A volume's voxels in a cell. Those beyond the patch are 0, as its padding is and must stay.
template <class T>
struct alignas(16) CellOf {
  T at[kCellVoxels];

  __device__ static CellOf load(const T* volume, const Patch& patch, Site site) {
    return patch.holds(site) ? *reinterpret_cast<const CellOf*>(volume + patch.index(site))
                             : CellOf{};
  }

  /// Of `value(i)` for each voxel.
  template <class Value>
  __device__ static CellOf of(const Value& value) {
    CellOf cell;
    unrolled<kCellVoxels>([&](unsigned i) { cell.at[i] = value(i); });
    return cell;
  }

  __device__ void store(T* volume, const Patch& patch, Site site) const {
    *reinterpret_cast<CellOf*>(volume + patch.index(site)) = *this;
  }

  /// The voxels at an offset from these, which were loaded from the site. It lies along one axis,
  /// and the compiler must know its x.
  __device__ CellOf beside(const T* volume, const Patch& patch, Site site, Site offset) const {
    if (offset.x == 0) return load(volume, patch, site + offset);
    return of([&](unsigned i) -> T {
      const int x = static_cast<int>(i) + offset.x;
      if (x >= 0 && x < static_cast<int>(kCellVoxels)) return at[x];
      const bool is_held = site.x + x >= 0 && site.x + x < patch.size.x;
      return is_held ? volume[patch.index(site) + x] : 0;
    });
  }
};

/// A bit for each of a cell's voxels for which `test(i)` holds.
template <class Test>
__device__ std::uint32_t bits_where(const Test& test) {
  std::uint32_t bits = 0;
  unrolled<kCellVoxels>([&](unsigned i) { bits |= (test(i) ? 1U : 0U) << i; });
  return bits;
}

/// Such bits, for the voxels that the operation itself must take.
struct Left {
  std::uint32_t voxels;
};

/// Every lane must call it. The warp shares out what its lanes have left, as that comes in clumps.
template <class Visit>
__device__ void share_out(Left left, Site site, const Visit& visit) {
  if (!__any_sync(kAllLanes, left.voxels != 0)) return;
  __shared__ std::uint16_t lists[kBlockWarps][kWarpLanes * kCellVoxels];
  std::uint16_t* list = lists[threadIdx.x / kWarpLanes];
  const unsigned lane = threadIdx.x % kWarpLanes;
  std::uint32_t place = warp_prefix_sum(__popc(left.voxels));
  const std::uint32_t count = __shfl_sync(kAllLanes, place, kWarpLanes - 1);
  for (std::uint32_t rest = left.voxels; rest != 0; rest &= rest - 1)
    list[--place] = static_cast<std::uint16_t>(lane * kCellVoxels + __ffs(rest) - 1);
  // It also puts the cells' stores before those of their voxels.
  __syncwarp();
  for (std::uint32_t first = 0; first < count; first += kWarpLanes) {
    const bool has_voxel = first + lane < count;
    const int voxel = has_voxel ? list[first + lane] : 0;
    const auto of_owner = [&](int own) { return __shfl_sync(kAllLanes, own, voxel / kCellVoxels); };
    const Site at{of_owner(site.x) + voxel % static_cast<int>(kCellVoxels), of_owner(site.y),
                  of_owner(site.z)};
    if (has_voxel) visit(at);
  }
  __syncwarp();
}

template <class Form>
__global__ void __launch_bounds__(kBlockThreads)
    each_cell(const VOXSEG_GRID_CONSTANT With<SitesArguments, Form> arguments) {
  const Sites& sites = arguments.sites;
  const Form& form = arguments.op;
  using Result = decltype(form.cell(sites.patch, Site{}));
  [[maybe_unused]] Counter sum = 0;
  for_own((sites.count + kWarpLanes - 1) / kWarpLanes * kWarpLanes, [&](std::uint32_t index) {
    const bool has_cell = index < sites.count;
    Site site = sites[index];
    site.x *= kCellVoxels;
    if constexpr (std::is_same_v<Result, Left>) {
      share_out(has_cell ? form.cell(sites.patch, site) : Left{}, site,
                [&](Site voxel) { form(sites.patch, voxel); });
    } else if constexpr (std::is_void_v<Result>) {
      if (has_cell) form.cell(sites.patch, site);
    } else {
      if (has_cell) sum += form.cell(sites.patch, site);
    }
  });
  if constexpr (std::is_integral_v<Result>) add_for_warp(arguments.counters[0], sum);
}

/// The form's cost is that of a voxel.
template <class Form>
void run_cells(const Form& form, const Slab& slab) {
  With<SitesArguments, Form> arguments{{}, form};
  run_over_cells(slab, Kernel<decltype(arguments)>(Form::kName, each_cell<Form>), form.cost(),
                 arguments, sizeof(arguments));
}

}  // namespace voxseg::cuda
