// What follows each `ScoreAffines`, so that a search needs nothing from the host between its steps.
#pragma once

#include "core/math/histogram_ratio.hpp"
#include "core/ops/affine_steps/gauss_newton.hpp"

namespace voxseg {

struct AffineState {
  AffineRows map;
  /// While all the classes are alike, no map is better than another.
  bool has_histograms;
  Stepper<kAffineParameters> stepper = {};
  /// The objective before the last step, in bits for one sample.
  double score = 0;
};

/// The M-step of a map's histograms, in which the classes of a group share one, and a step of the
/// map. An item is a map. Its phases follow one another, and the parts of each are independent.
struct StepAffines : OverItems {
  static constexpr const char* kName = "a step of the affine registration";

  /// Those of `ScoreAffines`, over so many points.
  std::int64_t* counters;
  std::uint32_t points;
  std::uint32_t bins;
  std::uint32_t classes;
  /// For each class.
  const std::uint8_t* groups;
  AffinePrior prior;
  double longest_step;
  /// The counters are left at 0 for the next `ScoreAffines`.
  bool clears;

  AffineState* states;
  /// Scratch space: for each map, its `margins()` sums.
  std::int64_t* sums;
  /// For the next `ScoreAffines`.
  FloatAffine* affines;
  float* likelihoods;

  /// The step takes one thread, for which all the others of a block wait.
  [[nodiscard]] Cost cost() const {
    return {5e6 + (500 + 50.0 * (2 * classes + bins)) * entries(), 0};
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t entries() const { return bins * classes; }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t margins() const { return bins + classes; }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t map_counters() const {
    return AffineSums::kHistograms + entries();
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::int64_t* counters_of(std::uint64_t map) const {
    return counters + map * map_counters();
  }

  /// The first phase sums each bin's row of the histogram, and then each class's column.
  VOXSEG_HOST_DEVICE void sum_margin(std::uint64_t map, std::uint32_t margin) const {
    const bool is_row = margin < bins;
    const std::uint32_t first = is_row ? margin * classes : margin - bins;
    const std::int64_t* histogram = counters_of(map) + AffineSums::kHistograms;
    std::int64_t sum = 0;
    for (std::uint32_t i = 0; i < (is_row ? classes : bins); ++i)
      sum += histogram[first + (is_row ? i : i * classes)];
    sums[map * margins() + margin] = sum;
  }

  /// The second finds each entry's likelihood ratio.
  VOXSEG_HOST_DEVICE void estimate(std::uint64_t map, std::uint32_t entry) const {
    const std::int64_t* own = sums + map * margins();
    const std::uint32_t bin = entry / classes;
    const std::uint32_t first = AffineSums::kHistograms + bin * classes;
    const std::uint8_t group = groups[entry % classes];
    std::int64_t total = 0;
    std::int64_t in_bin = 0;
    std::int64_t in_all = 0;
    for (std::uint32_t k = 0; k < classes; ++k) {
      const std::int64_t is_member = groups[k] == group ? -1 : 0;
      total += own[bins + k];
      in_bin += counters_of(map)[first + k] & is_member;
      in_all += own[bins + k] & is_member;
    }
    const auto samples = [](std::int64_t sum) { return static_cast<double>(sum) / kTallyUnit; };
    double ratio = 1;
    if (own[bin] > 0) {
      const double rarity = samples(total) / samples(own[bin]);
      ratio = histogram_ratio(samples(counters_of(map)[first + entry % classes]),
                              samples(own[bins + entry % classes]), rarity, kSharedHistogram,
                              histogram_ratio(samples(in_bin), samples(in_all), rarity));
    }
    likelihoods[map * entries() + entry] =
        static_cast<float>(ratio < kLeastRatio ? kLeastRatio : ratio);
  }

  /// It needs neither of those.
  VOXSEG_HOST_DEVICE void step(std::uint64_t map) const {
    AffineState& state = states[map];
    if (!state.has_histograms) {
      state.has_histograms = true;
      return;
    }
    AffineDerivatives derivatives(counters_of(map), points);
    const AffineRows before = state.map;
    const double energy = add_prior(before, prior, derivatives);
    state.score = derivatives.mean_bits - kLog2E * energy / kIndependentSamples;
    state.stepper.solve(derivatives, longest_step);
    state.map = before.after(derivatives.gradient);
    affines[map] = state.map.narrowed();
  }

  /// The last phase.
  VOXSEG_HOST_DEVICE void clear(std::uint64_t map, std::uint32_t counter) const {
    if (clears) counters_of(map)[counter] = 0;
  }
};

void on_cpu(const StepAffines& op, const Slab& slab);
void on_gpu(const StepAffines& op, const Slab& slab);

}  // namespace voxseg
