// What the GPU's sweeps share: where a row lies, and the weights of the rows around it.
#pragma once

#include "cuda/ops/sweep/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

constexpr unsigned kOtherRows = 8;

/// The steps in memory to the rows on either side. At the volume's edge the step is 0, and the row
/// that it leads to has no weight, so that no load needs a condition.
struct Steps {
  std::int32_t y_before;
  std::int32_t y_after;
  std::int64_t z_before;
  std::int64_t z_after;

  /// `other` counts the rows in a Column's order.
  template <class Labels>
  __device__ Labels load(const Label* own, unsigned other) const {
    if (other == 2 || other == 4 || other == 5) own += z_before;
    if (other == 3 || other >= 6) own += z_after;
    if (other < 2 || other >= 4) own += other % 2 == 0 ? y_before : y_after;
    return *reinterpret_cast<const Labels*>(own);
  }
};

struct Row {
  /// Lanes that have no row repeat another's loads, and change nothing.
  bool exists;
  /// In the slab.
  std::uint32_t y;
  std::uint32_t z;
  /// Its first voxel, plus the `x` of `for_rows`.
  std::uint64_t start;
  /// It has others on all sides.
  bool is_inner;
  Steps steps;
  RowWeights weights;
};

/// A slab's halo is never updated, so a row at its edge is at the volume's.
__device__ inline Sides sides_of(std::uint32_t y, std::uint32_t z, std::uint32_t height,
                                 std::uint32_t depth) {
  return {y > 0, y + 1 < height, z > 0, z + 1 < depth};
}

__device__ inline Steps steps_to(std::uint32_t pitch, std::uint32_t height, Sides sides) {
  const auto row = static_cast<std::int32_t>(pitch);
  const auto slice = static_cast<std::int64_t>(std::uint64_t{pitch} * height);
  return {sides.y_before ? -row : 0, sides.y_after ? row : 0, sides.z_before ? -slice : 0,
          sides.z_after ? slice : 0};
}

__device__ inline void find_neighbours(const SweepArguments& arguments, Row& row) {
  const Sides sides = sides_of(row.y, row.z, arguments.height, arguments.depth);
  row.steps = steps_to(arguments.pitch, arguments.height, sides);
  row.weights = row_weights(arguments.rule.weights, sides);
}

/// `site_words`.
__device__ inline uint4 quad_words(const SweepArguments& arguments, const Row& row,
                                   std::uint32_t quad) {
  Words4 words{quad, arguments.slab_y + row.y, arguments.slab_z + row.z, arguments.rule.sweep};
  unrolled<kPhiloxRounds>(
      [&](unsigned round) { words = philox_round(words, arguments.keys[round]); });
  return make_uint4(words.a, words.b, words.c, words.d);
}

/// Hides where `value` came from. The compiler would work it out again for each row, to save a
/// register.
__device__ inline std::uint32_t kept(std::uint32_t value) {
  asm volatile("" : "+r"(value));
  return value;
}
__device__ inline std::uint64_t kept(std::uint64_t value) {
  asm volatile("" : "+l"(value));
  return value;
}

/// Calls `visit(Row)` in every lane, for each row of its strips in turn. Warps differ in speed, and
/// under a mask strips differ in work, so after its first a warp takes the next that are free.
template <class Visit>
__device__ void for_rows(const SweepArguments& arguments, std::uint32_t x, const Visit& visit) {
  const Strips& strips = arguments.strips;
  const std::uint32_t lane = threadIdx.x % kWarpLanes;
  const std::uint32_t warp_strips = kWarpLanes >> arguments.log2_row_lanes;
  const std::uint32_t last_job = (arguments.end_strip - arguments.first_strip - 1) / warp_strips;
  const std::uint32_t last_y = arguments.height - 1;
  std::uint32_t job = blockIdx.x * kBlockWarps + threadIdx.x / kWarpLanes;
  // The vote tells the compiler that the lanes stay together.
  while (__all_sync(kAllLanes, job <= last_job)) {
    // Each job draws one ticket, so the last leaves the count at 0 for the next launch.
    const std::uint32_t ticket = lane == 0 ? atomicInc(arguments.tickets, last_job) : 0;
    const std::uint32_t own =
        arguments.first_strip + job * warp_strips + (lane >> arguments.log2_row_lanes);
    const std::uint32_t strip = min(own, arguments.end_strip - 1);
    const std::uint32_t first_y = strips.y(strip);
    Row row;
    row.z = strips.z(strip);
    const std::uint64_t slice_start =
        kept(std::uint64_t{row.z} * arguments.height * arguments.pitch + x);
    const bool is_inner_slice = row.z > 0 && row.z + 1 < arguments.depth;
    const std::uint32_t inner_rows = kept(is_inner_slice ? max(last_y, 1U) - 1 : 0);
    const std::uint32_t end_y = kept(own == strip ? arguments.height : 0);
    std::uint32_t turn = 0;
    do {
      const std::uint32_t wanted_y = first_y + strips.offset(turn);
      row.y = min(wanted_y, last_y);
      // A strip has the first row only if that is all of it.
      if (turn == 0 || first_y + strips.rows_each > last_y) find_neighbours(arguments, row);
      row.exists = wanted_y < end_y;
      row.is_inner = row.y - 1 < inner_rows;
      row.start = slice_start + std::uint64_t{row.y} * arguments.pitch;
      visit(row);
    } while (++turn < strips.rows_each);
    job = gridDim.x * kBlockWarps + __shfl_sync(kAllLanes, ticket, 0);
  }
}

/// A thread's part of a SweepResult.
class SweepTally {
 public:
  __device__ void add(std::uint32_t changed, std::int32_t cut) {
    changed_ += changed;
    cut_ += widen(cut);
  }

  /// Every lane must call it.
  __device__ void flush(Counter* counters) const {
    add_for_warp(counters[kChangedCounter], changed_);
    add_for_warp(counters[kCutCounter], cut_);
  }

 private:
  std::uint32_t changed_ = 0;
  Counter cut_ = 0;
};

}  // namespace voxseg::cuda
