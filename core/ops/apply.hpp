// From an operation (core/ops/arithmetic.hpp) to the form that suits the slab's processor.
#pragma once

#include <atomic>
#include <type_traits>

#include "core/device/slab.hpp"
#include "core/ops/arithmetic.hpp"
#include "core/ops/shared_memory.hpp"

namespace voxseg {

/// Calls `visit(first site)` for each row, in parallel and with the slab's instruction set. What
/// it returns adds up in the first counter.
template <class Visit>
void for_rows(const Slab& slab, const Visit& visit) {
  const Extent extent = slab.extent;
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece / 4, extent.x), [&](Range rows) {
    std::int64_t sum = 0;
    cpu::run_with(slab.instructions, [&] {
      // A copy, which no store can be thought to change, lets the loops be vectorised.
      const Visit own = visit;
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        sum += own(Site{0, static_cast<std::int32_t>(row % extent.y),
                        static_cast<std::int32_t>(row / extent.y)});
      }
    });
    add_shared(slab.counters, sum);
  });
}

/// Calls `visit(op, some items, tally)`. Each thread has counters of its own.
template <class Op, class Visit>
void tally_items(const Op& op, const Slab& slab, const Visit& visit) {
  constexpr double kPieceSteps = 1e7;
  std::vector<std::vector<std::int64_t>> threads(static_cast<std::size_t>(current_threads()));
  const auto size = static_cast<std::size_t>(kPieceSteps / op.cost().occupied) + 1;
  for_pieces(op.items, size, [&](Range piece) {
    std::vector<std::int64_t>& own = threads[thread_index()];
    own.resize(op.counters);
    cpu::run_with(slab.instructions, [op, visit, piece, counts = own.data()] {
      visit(op, piece,
            [counts](std::uint32_t index, std::int64_t amount) { counts[index] += amount; });
    });
  });
  for (const std::vector<std::int64_t>& own : threads) {
    for (std::size_t i = 0; i < own.size(); ++i) slab.counters[i] += own[i];
  }
}

template <class Op>
void on_cpu(const Op& op, const Slab& slab) {
  if constexpr (std::is_base_of_v<Tallying, Op>) {
    tally_items(op, slab, [](const Op& own, Range items, const auto& tally) {
      for (std::size_t item = items.begin; item < items.end; ++item) own(item, tally);
    });
  } else if constexpr (std::is_base_of_v<OverItems, Op>) {
    for_pieces(op.items, 512, [&](Range piece) {
      cpu::run_with(slab.instructions, [op, piece, patch = slab.patch] {
        for (std::size_t item = piece.begin; item < piece.end; ++item) op(patch, item);
      });
    });
  } else {
    for_rows(slab, [op, patch = slab.patch](const Site start) {
      std::uint32_t sum = 0;
      for (std::int32_t x = 0; x < patch.size.x; ++x) {
        if constexpr (std::is_void_v<decltype(op(patch, start))>) {
          op(patch, {x, start.y, start.z});
        } else {
          sum += op(patch, {x, start.y, start.z});
        }
      }
      return sum;
    });
  }
}

template <class Op>
void apply(const Op& op, const Slab& slab) {
#ifdef VOXSEG_HAS_CUDA
  if (slab.stream != nullptr) return on_gpu(op, slab);
#endif
  on_cpu(op, slab);
}

/// For short operations over items, of which each needs the one before. A GPU gets them together.
template <class Op>
void apply_in_turn(std::span<const Op> ops, const Slab& slab) {
#ifdef VOXSEG_HAS_CUDA
  if (slab.stream != nullptr) return in_turn_on_gpu(ops.data(), ops.size(), slab);
#endif
  for (const Op& op : ops) on_cpu(op, slab);
}

}  // namespace voxseg
