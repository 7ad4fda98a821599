// Most operations on connected parts give a thread a word or a node. Two need a warp's help.
#include "core/ops/parts/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {
namespace cuda {
namespace {

/// A warp takes a block, so that its loads are whole lines.
template <class What>
__global__ void __launch_bounds__(kBlockThreads)
    enumerate(const VOXSEG_GRID_CONSTANT With<ItemsArguments, Enumerate<What>> arguments) {
  constexpr std::uint32_t kBlock = Enumerate<What>::kBlock;
  const Enumerate<What>& op = arguments.op;
  const unsigned lane = threadIdx.x % kWarpLanes;
  const auto blocks = static_cast<std::uint32_t>(arguments.end - arguments.begin);
  for_own<kWarpLanes>(blocks, [&](std::uint32_t index) {
    const std::uint64_t block = arguments.begin + index;
    const auto first_column = static_cast<std::uint32_t>(block * kBlock % op.what.columns);
    const auto place = [&](unsigned turn) { return block * kBlock + turn * kWarpLanes + lane; };
    const auto column = [&](unsigned turn) {
      return (first_column + turn * kWarpLanes + lane) % op.what.columns;
    };
    // All loads come first, so that they wait together.
    std::uint32_t counts[kBlock / kWarpLanes];
    std::uint32_t sum = 0;
    unrolled<kBlock / kWarpLanes>([&](unsigned turn) {
      sum += counts[turn] = place(turn) < op.count ? op.what.count(place(turn), column(turn)) : 0;
    });
    if (!op.is_numbering) {
      sum = warp_sum(sum);
      if (lane == 0) op.firsts[block] = sum;
      return;
    }
    std::uint32_t next = op.firsts[block];
    unrolled<kBlock / kWarpLanes>([&](unsigned turn) {
      const std::uint32_t end = next + warp_prefix_sum(counts[turn]);
      if (place(turn) < op.count) op.what.number(place(turn), column(turn), end - counts[turn]);
      next = __shfl_sync(kAllLanes, end, kWarpLanes - 1);
    });
  });
}

/// Most words belong to a few large parts, whose totals would take each thread's sums in turn. So
/// the lanes that have the same part as the first add up theirs, and a warp keeps those until it
/// meets another part.
__global__ void __launch_bounds__(kBlockThreads)
    measure(const VOXSEG_GRID_CONSTANT With<ItemsArguments, Measure<PartSums>> arguments) {
  const Measure<PartSums>& op = arguments.op;
  const auto count = static_cast<std::uint32_t>(arguments.end - arguments.begin);
  const unsigned lane = threadIdx.x % kWarpLanes;
  PartSums shared{};
  std::uint32_t shared_part = 0;
  const auto add_for_lanes = [&] {
    auto& total = op.totals[shared_part];
    add_for_warp(reinterpret_cast<Counter&>(total.voxels), shared.voxels);
    unrolled<kMostMarks>([&](unsigned i) {
      add_for_warp(reinterpret_cast<Counter&>(total.marked[i]), shared.marked[i]);
    });
    shared = {};
  };
  for_own<kWarpLanes>((count + kWarpLanes - 1) / kWarpLanes, [&](std::uint32_t warp) {
    const std::uint32_t index = warp * kWarpLanes + lane;
    PartSums own{};
    const std::uint32_t part =
        index < count ? op.add_all_but_last(arguments.patch, arguments.begin + index, own) : 0;
    const unsigned holders = __ballot_sync(kAllLanes, own.voxels > 0);
    if (holders == 0) return;
    if (!__any_sync(kAllLanes, own.voxels > 0 && part == shared_part)) {
      add_for_lanes();
      shared_part = __shfl_sync(kAllLanes, part, __ffs(static_cast<int>(holders)) - 1);
    }
    if (part != shared_part) return own.add_to(op.totals[part]);
    shared.voxels += own.voxels;
    unrolled<kMostMarks>([&](unsigned i) { shared.marked[i] += own.marked[i]; });
  });
  if (__any_sync(kAllLanes, shared.voxels > 0)) add_for_lanes();
}

}  // namespace
}  // namespace cuda

template <class What>
void on_gpu(const Enumerate<What>& op, const Slab& slab) {
  cuda::run_items(op, slab, cuda::enumerate<What>, cuda::kWarpLanes);
}

void on_gpu(const Measure<PartSums>& op, const Slab& slab) {
  cuda::run_items(op, slab, cuda::measure, 1);
}

template void on_gpu(const Enumerate<Runs>&, const Slab&);
template void on_gpu(const Enumerate<Roots>&, const Slab&);
template void on_gpu(const Plant&, const Slab&);
template void on_gpu(const Link&, const Slab&);
template void on_gpu(const Flatten&, const Slab&);
template void on_gpu(const Measure<PlacedSums>&, const Slab&);
template void on_gpu(const TouchParts&, const Slab&);
template void on_gpu(const KeepParts&, const Slab&);
template void on_gpu(const WriteParts&, const Slab&);

}  // namespace voxseg
