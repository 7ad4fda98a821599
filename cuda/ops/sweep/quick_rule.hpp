// The arithmetic of a fast sweep's quick way (cuda/ops/sweep/sweep_ways.cuh), which comes within a
// known margin of core/math/site_update.hpp in a third of its instructions.
#pragma once

#include "core/math/channels.hpp"
#include "core/math/prior.hpp"
#include "cuda/ops/sweep/row_weights.hpp"

namespace voxseg::cuda {

/// Of the GPU's own log2, for a draw.
constexpr float kHardwareLogError = 1e-5F;

/// Margins are so many times a bit, so that the coupling stays finite in its unit.
constexpr float kMarginUnit = 0x1p-32F;

/// As launch parameters, these take none of a thread's registers.
struct QuickRule {
  /// Of a row that has others on all sides.
  RowWeights weights;
  /// They take the window to [0, 1].
  float stretch;
  float shift;
  float temperature;
  /// Per 2^-149. Read as a float, a tally is so many times that, which saves a conversion.
  float coupling;
  /// A margin that is further than this from 0 decides as the exact way does.
  float least_margin;
  /// That of `with_prior`, for margins.
  float prior_unit;
  /// The least margin grows by this part of a move's two priors, as a class that is ruled out costs
  /// so much that its sums round coarsely.
  float prior_error;
  /// If not, too many margins would be closer.
  bool is_worthwhile;
};

/// For one channel. Without priors their unit is 0.
QuickRule quick_rule(const SweepRule& rule, const TermTable& terms, Window window,
                     float prior_unit = 0);

/// A sample's place in the window, from 0 to 1. On a GPU it is one instruction, with the clamping.
VOXSEG_HOST_DEVICE float place_of(const QuickRule& quick, float sample) {
#ifdef __CUDA_ARCH__
  return __saturatef(fmaf(sample, quick.stretch, quick.shift));
#else
  return clamp_to({0, 1}, fmaf(sample, quick.stretch, quick.shift));
#endif
}

/// A function of the place t: (a t + b) t + c.
template <class Real>
struct Parabola {
  Real a;
  Real b;
  Real c;
};

/// A class's cost without its normaliser.
VOXSEG_HOST_DEVICE Parabola<double> squared_deviation(const QuickRule& quick, ClassTerm term) {
  const double slope = static_cast<double>(term.scale) / quick.stretch;
  const double start = -slope * quick.shift - static_cast<double>(term.mean) * term.scale;
  return {slope * slope, 2 * slope * start, start * start};
}

VOXSEG_HOST_DEVICE Parabola<double> gain_of(const QuickRule& quick, ClassTerm from, ClassTerm to) {
  const Parabola<double> before = squared_deviation(quick, from);
  const Parabola<double> after = squared_deviation(quick, to);
  return {before.a - after.a, before.b - after.b,
          before.c - after.c + from.normaliser - to.normaliser};
}

/// The part of a move's margin that depends on neither the draw nor the tally.
VOXSEG_HOST_DEVICE Parabola<float> quick_gain_of(const QuickRule& quick, ClassTerm from,
                                                 ClassTerm to) {
  const Parabola<double> gain = gain_of(quick, from, to);
  const double total = quick.weights.total * 0x1p-149 * quick.coupling;
  return {static_cast<float>(gain.a * kMarginUnit), static_cast<float>(gain.b * kMarginUnit),
          static_cast<float>(gain.c * kMarginUnit + total)};
}

/// The slack less the resistance. `tally` is the change in the cut plus the total weight.
VOXSEG_HOST_DEVICE float margin_of(const QuickRule& quick, Parabola<float> gain, float place,
                                   float log_of_draw, std::uint32_t tally) {
  const float own = fmaf(fmaf(gain.a, place, gain.b), place, gain.c);
  return fmaf(float_of(tally), -quick.coupling, fmaf(log_of_draw, -quick.temperature, own));
}

struct Verdict {
  /// The move is accepted if it is above 0.
  float margin;
  /// That is certain if this is above the least margin.
  float clearance;
};

/// `margin` is that without the priors of the current and the proposed label.
VOXSEG_HOST_DEVICE Verdict under_priors(const QuickRule& quick, float margin, PriorCode from,
                                        PriorCode to) {
  const float before = with_prior(0, from, quick.prior_unit);
  const float after = with_prior(0, to, quick.prior_unit);
  const float whole = margin + (before - after);
  return {whole, fmaf(before + after, -quick.prior_error, fabsf(whole))};
}

}  // namespace voxseg::cuda
