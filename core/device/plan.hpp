#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/base/parallel.hpp"

namespace voxseg {

/// An operation's work, in units that a launch can begin and end at.
struct Load {
  std::size_t units;
  /// Fewer would take no less time, because they run side by side.
  std::size_t least_units;
  /// What a launch can index, or has room for.
  std::size_t most_units;
  /// The most steps (core/device/cost.hpp) that a range of units can take.
  std::function<double(Range)> steps;
};

/// Loads that must follow one another, as one, so that a chunk may have a launch for each.
class StagedLoad {
 public:
  explicit StagedLoad(std::vector<Load> stages) : stages_(std::move(stages)) {}

  /// It must not outlive this.
  [[nodiscard]] Load whole() const;

  /// Calls `visit(stage, its own units)` for each that has some of the whole's `units`.
  void for_stages(Range units, const std::function<void(std::size_t, Range)>& visit) const;

 private:
  std::vector<Load> stages_;
};

/// Cuts one kernel's work into chunks that each keep a time budget.
///
/// A chunk never has more steps than a GPU of the nominal speed would take in the target time, so
/// data that has been cheap so far cannot lead to a long launch. Measured times only lower that: a
/// slower GPU gets smaller chunks.
class Plan {
 public:
  /// A chunk aims at this part of the budget, so a GPU may turn this much slower between two
  /// chunks and still keep it.
  static constexpr double kHeadroom = 4;
  /// The first chunk is smaller again by this factor, as nothing is known of the GPU.
  static constexpr double kFirstCaution = 16;
  /// Short times are noisy, so a chunk has at most this many times the steps of one that was timed.
  static constexpr double kMostGrowth = 4;

  struct Chunk {
    Range units;
    double steps;
    /// At the slower of the nominal and the measured speed.
    double expected_ms;
    /// Its part of the largest chunk that the plan allows now. Chunks of any plans may be in flight
    /// together while these add up to 1.
    double fullness;
  };

  /// With an infinite budget, a chunk is as large as the load allows.
  Plan(double budget_ms, double nominal_steps_per_ms);

  /// The chunk that starts at `first`.
  [[nodiscard]] Chunk next(const Load& load, std::size_t first) const;

  void learn(const Chunk& chunk, double milliseconds);

 private:
  double target_ms_;
  double nominal_steps_per_ms_;
  double steps_per_ms_;
  double trusted_steps_;
};

}  // namespace voxseg
