// The kernels for the sums of core/ops/passes/raw_sums.hpp. Their `terms` are shifted.
#pragma once

#include "core/ops/passes/raw_sums.hpp"
#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/passes/scores.hpp"

namespace voxseg::cuda {

/// It leaves out the table of one channel's classes, for which there would be no room.
struct RawArguments : Costs {
  RawArguments(const TileArguments& tiles, const RawSums& sums, std::uint32_t own_spacing)
      : Costs(tiles),
        labels(tiles.labels),
        counters(tiles.counters),
        block_voxels(tiles.block_voxels),
        raw(sums),
        spacing(own_spacing) {}

  Label* labels;
  Counter* counters;
  std::uint64_t first_tile = 0;
  std::uint64_t end_tile = 0;
  std::uint32_t block_voxels;
  RawSums raw;
  /// From one of a block's groups of 128 voxels to the next, in whole groups. If that is about a
  /// row, they lie side by side, and so have few classes among them.
  std::uint32_t spacing;
};

/// A whole pass, on tensor cores. A block takes a tile, a half of one or a quarter at a time.
Kernel<RawArguments> raw_sums_kernel(const TermTable& terms, unsigned block_voxels);

struct GeneralRawArguments : GeneralArguments {
  RawSums raw;
};

/// In place of `score_kernel`.
Kernel<GeneralRawArguments> centred_score_kernel();
/// In place of `general_sums_kernel`.
Kernel<GeneralRawArguments> general_raw_kernel();

#ifdef __CUDACC__
/// See `RawSums::add_part`. `counters` are the pass's.
__device__ inline void add_raw_part(const RawSums& raw, Counter* counters, unsigned k, unsigned sum,
                                    std::uint64_t part) {
  raw.add_part(k, sum, part, [&](unsigned counter, Counter amount) {
    atomicAdd(counters + kFirstSumCounter + counter, amount);
  });
}
#endif

}  // namespace voxseg::cuda
