// The exact search of a large table. A block takes a tile of 128 voxels and a span of classes, and
// merges its best into each voxel's by an atomic maximum, so the order of blocks does not matter.
//
// Diagonal classes are laid out like a matrix product: the tile lies in shared memory, and a thread
// keeps the costs of 8 voxels under 8 classes in registers. Per channel it makes 6 loads (8 with
// anchors) for 128 multiply-adds, so it is bound by arithmetic. It reads 4 bytes a voxel and
// channel for each span, and 8 bytes a class and channel (12 with anchors) for each tile.
#include "cuda/ops/each_voxel.cuh"
#include "cuda/ops/lookup/cost_bounds.hpp"
#include "cuda/ops/lookup/lookup_keys.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kGroupClasses = LookupTable::kGroupClasses;
constexpr unsigned kThreadVoxels = 8;
constexpr unsigned kVoxelThreads = kLookupTileVoxels / kThreadVoxels;
static_assert(kLookupTileVoxels == kBlockThreads);

/// Also loads its tile. Every thread of the block must call it.
__device__ Unit start_unit(const LookupArguments& arguments, float (*tile)[kLookupTileVoxels]) {
  const Unit unit(arguments);
  await_previous_kernel();
#pragma unroll 16
  for (unsigned i = 0; i < arguments.table.channels; ++i) {
    tile[i][threadIdx.x] =
        __ldg(&arguments.samples[i * arguments.plane + unit.first_voxel + threadIdx.x]);
  }
  __syncthreads();
  return unit;
}

struct Eight {
  float at[8];
};

__device__ inline Eight eight_of(float4 a, float4 b) {
  return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
}

__device__ inline Eight load_eight(const float* values) {
  const auto* quads = reinterpret_cast<const float4*>(values);
  return eight_of(__ldg(quads), __ldg(quads + 1));
}

template <bool kHasAnchors>
__global__ void __launch_bounds__(kBlockThreads, 3)
    look_up_diagonal(const VOXSEG_GRID_CONSTANT LookupArguments arguments) {
  __shared__ __align__(16) float tile[kMaxChannels][kLookupTileVoxels];
  const Unit unit = start_unit(arguments, tile);
  LookupTable table = arguments.table;
  table.is_full = false;
  // Two quads, half a tile apart, so that the threads' loads are contiguous.
  const unsigned first = 4 * (threadIdx.x % kVoxelThreads);
  constexpr unsigned kHalf = kLookupTileVoxels / 2;

  Cheapest best[kThreadVoxels];
  for (unsigned group = unit.first_group + threadIdx.x / kVoxelThreads; group < unit.end_group;
       group += kBlockThreads / kVoxelThreads) {
    const float* values = table.values + group * table.group_size();
    Eight costs[kThreadVoxels];
#pragma unroll
    for (Eight& own : costs) own = load_eight(values);
#pragma unroll 4
    for (unsigned i = 0; i < table.channels; ++i, values += table.start_of(1) - table.start_of(0)) {
      const Eight x = eight_of(*reinterpret_cast<const float4*>(&tile[i][first]),
                               *reinterpret_cast<const float4*>(&tile[i][first + kHalf]));
      const Eight anchors = kHasAnchors ? load_eight(values + table.anchor_at(0)) : Eight{};
      const Eight shifts = load_eight(values + table.shift_at(0));
      const Eight scales = load_eight(values + table.whitening_at(0, 0));
#pragma unroll
      for (unsigned k = 0; k < kGroupClasses; ++k) {
#pragma unroll
        for (unsigned v = 0; v < kThreadVoxels; ++v) {
          const float z =
              fmaf(kHasAnchors ? x.at[v] - anchors.at[k] : x.at[v], scales.at[k], shifts.at[k]);
          costs[v].at[k] = fmaf(z, z, costs[v].at[k]);
        }
      }
    }
#pragma unroll
    for (unsigned v = 0; v < kThreadVoxels; ++v) {
#pragma unroll
      for (unsigned k = 0; k < kGroupClasses; ++k)
        best[v].offer(group * kGroupClasses + k, costs[v].at[k]);
    }
  }
#pragma unroll
  for (unsigned v = 0; v < kThreadVoxels; ++v) {
    merge(arguments, unit.first_voxel + first + v % 4 + v / 4 * kHalf, best[v].label - 1,
          best[v].score);
  }
}

/// A thread takes a voxel.
__global__ void __launch_bounds__(kBlockThreads)
    look_up_full(const VOXSEG_GRID_CONSTANT LookupArguments arguments) {
  __shared__ float tile[kMaxChannels][kLookupTileVoxels];
  const Unit unit = start_unit(arguments, tile);
  Cheapest best;
  for (unsigned k = unit.first_group * kGroupClasses; k < unit.end_group * kGroupClasses; ++k) {
    best.offer(k,
               lookup_cost(arguments.table, k, [&](unsigned j) { return tile[j][threadIdx.x]; }));
  }
  merge(arguments, unit.first_voxel + threadIdx.x, best.label - 1, best.score);
}

__global__ void collect(const VOXSEG_GRID_CONSTANT BatchArguments arguments) {
  const Batch& batch = arguments.batch;
  for_own(static_cast<std::uint32_t>(arguments.end - arguments.begin), [&](std::uint32_t item) {
    const std::uint64_t place = arguments.first_place + arguments.begin + item;
    if (arguments.patch.labels[place] == kOutside || arguments.indices[place] != 0) return;
    // The order changes from run to run, and no result with it.
    const Counter slot = atomicAdd(batch.collected, Counter{1}) - batch.collected_before;
    batch.places[slot] = place;
    batch.best[slot] = 0;
    if (batch.doubts != nullptr) batch.doubts[slot] = 0;
    for (unsigned i = 0; i < arguments.channels; ++i)
      batch.samples[i * batch.plane + slot] = arguments.samples[i * arguments.patch.plane + place];
  });
}

__global__ void settle(const VOXSEG_GRID_CONSTANT BatchArguments arguments) {
  const Batch& batch = arguments.batch;
  for_own(static_cast<std::uint32_t>(arguments.end - arguments.begin), [&](std::uint32_t item) {
    const std::uint64_t slot = arguments.begin + item;
    const LookupKey key = batch.best[slot];
    if (batch.doubts != nullptr && batch.doubts[slot] >= key >> 32) return;
    // A voxel without a finite cost still has the key 0.
    arguments.indices[batch.places[slot]] = static_cast<std::uint16_t>((key == 0 ? 0 : ~key) + 1);
  });
}

}  // namespace

Kernel<BatchArguments> collect_kernel() {
  return {"collecting voxels to search", collect};
}

Kernel<BatchArguments> settle_kernel() {
  return {"settling the voxels' classes", settle};
}

Kernel<LookupArguments> lookup_kernel(const LookupTable& table) {
  const auto entry = table.is_full
                         ? look_up_full
                         : (table.has_anchors ? look_up_diagonal<true> : look_up_diagonal<false>);
  return {"a search of the classes", entry};
}

}  // namespace voxseg::cuda

template void voxseg::on_gpu(const cuda::FillBounds&, const Slab&);
