#pragma once

#include <cstddef>
#include <functional>

#include "core/base/parallel.hpp"

namespace voxseg {

/// Cuts one kind of GPU work into chunks that each stay within a time budget. It knows nothing of
/// the card: it starts small and sizes each chunk from the measured time of the last.
class Planner {
 public:
  /// A chunk aims at this part of the budget, so a card may turn this much slower between two
  /// chunks and still keep it.
  static constexpr double kHeadroom = 4;
  /// Short times are noisy, so a chunk is at most this many times as large as one that was timed.
  static constexpr std::size_t kMaxGrowth = 4;

  /// `least_units` is the first chunk, and the size below which a chunk would not get shorter
  /// because its units run side by side. With an infinite budget, all work is one chunk.
  Planner(double budget_ms, std::size_t least_units);

  /// Covers [0, units) in order. `run_chunk` finishes a chunk and returns its milliseconds.
  void run(std::size_t units, const std::function<double(Range)>& run_chunk);

 private:
  void learn(std::size_t units, double milliseconds);

  double target_ms_;
  std::size_t least_units_;
  std::size_t chunk_units_;
};

}  // namespace voxseg
