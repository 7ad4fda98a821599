#include "core/schedule/planner.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

/// More than any work has, with room to add to it.
constexpr std::size_t kMostUnits = std::size_t{1} << 60;

}  // namespace

Planner::Planner(double budget_ms, std::size_t least_units)
    : target_ms_(budget_ms / kHeadroom),
      least_units_(std::max<std::size_t>(least_units, 1)),
      chunk_units_(std::isinf(budget_ms) ? kMostUnits : least_units_) {}

void Planner::run(std::size_t units, const std::function<double(Range)>& run_chunk) {
  for (std::size_t done = 0; done < units;) {
    // Even chunks: a sliver at the end would be mostly latency, and make the card look slow.
    const std::size_t left = units - done;
    const std::size_t size = divide_up(left, divide_up(left, chunk_units_));
    learn(size, run_chunk({done, done + size}));
    done += size;
  }
}

void Planner::learn(std::size_t units, double milliseconds) {
  // The time includes a fixed latency, so scaling it up errs on the safe side.
  const double fitting = static_cast<double>(units) * target_ms_ / std::max(milliseconds, 1e-6);
  const auto trusted = static_cast<double>(std::max(chunk_units_, kMaxGrowth * units));
  chunk_units_ = std::max(least_units_, static_cast<std::size_t>(std::min(fitting, trusted)));
}

}  // namespace voxseg
