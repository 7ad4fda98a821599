#include "cuda/ops/sweep/quick_rule.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg::cuda {
namespace {

constexpr double kRounding = 0x1p-24;

double value_at(const Parabola<double>& curve, double place) {
  return (curve.a * place + curve.b) * place + curve.c;
}

/// How far the two ways' gains can be apart, for the moves between two classes.
class GainError {
 public:
  /// `overshoot` is how far the window's ends miss 0 and 1. A gain beyond `decisive` outweighs any
  /// neighbours and any draw.
  GainError(const QuickRule& quick, ClassTerm one, ClassTerm other, double overshoot,
            double decisive)
      : gain_(gain_of(quick, one, other)), decisive_(decisive) {
    // The exact way rounds a square five times. The quick way rounds the place, the coefficients
    // and two sums.
    const Parabola<double> first = squared_deviation(quick, one);
    const Parabola<double> second = squared_deviation(quick, other);
    const double a = std::abs(gain_.a);
    const double b = std::abs(gain_.b);
    const double rest =
        3 * std::abs(gain_.c) + 2.0 * (std::abs(one.normaliser) + std::abs(other.normaliser));
    error_ = {kRounding * (6 * (first.a + second.a + a)),
              kRounding * (6 * (first.b + second.b) + 5 * b) + 2 * overshoot * a,
              kRounding * (6 * (first.c + second.c) + rest) + overshoot * (b + overshoot * a)};
  }

  /// The worst at the places where it could change a decision. A narrow class has large errors far
  /// from its mean, but there its gain is decisive.
  [[nodiscard]] double worst() const {
    constexpr double kSmallEnough = 1e-4;
    constexpr double kShortestStep = 0x1p-10;
    double worst = 0;
    for (double low = 0, step = 1; low < 1;) {
      const double high = std::min(low + step, 1.0);
      // The error is convex, so it is largest at an end.
      const double at_low = value_at(error_, low);
      const double at_high = value_at(error_, high);
      const double error = std::max(at_low, at_high);
      if (least_gain(low, high) <= decisive_ + 2 * error) {
        if (error > std::max({kSmallEnough, worst, 2 * std::min(at_low, at_high)}) &&
            step > kShortestStep) {
          step /= 2;
          continue;
        }
        worst = std::max(worst, error);
      }
      low = high;
      step *= 2;
    }
    return worst;
  }

 private:
  /// In magnitude.
  [[nodiscard]] double least_gain(double low, double high) const {
    const double turn = gain_.a == 0 ? low : std::clamp(-gain_.b / (2 * gain_.a), low, high);
    const auto [least, most] =
        std::minmax({value_at(gain_, low), value_at(gain_, turn), value_at(gain_, high)});
    return std::max({least, -most, 0.0});
  }

  Parabola<double> gain_;
  Parabola<double> error_{};
  double decisive_;
};

/// Whether nothing overflows in either way, and doubles hold the parabolas to spare.
bool is_tame(const QuickRule& quick, const TermTable& terms, Window window) {
  constexpr float kMostDeviation = 1 << 15;
  bool holds = std::isnormal(quick.stretch) && quick.stretch > 0 && std::abs(quick.shift) < 0x1p20F;
  for (unsigned k = 0; k < terms.classes; ++k) {
    const ClassTerm term = terms.single(k);
    holds = holds && std::abs(deviation(term, window.low)) < kMostDeviation &&
            std::abs(deviation(term, window.high)) < kMostDeviation &&
            std::isfinite(term.normaliser);
  }
  return holds;
}

/// In bits, for a move whose priors cost at most `prior` each.
double margin_error(const QuickRule& quick, const SweepRule& rule, const TermTable& terms,
                    Window window, double prior) {
  constexpr double kErrorOfDoubles = 1e-5;
  const auto miss = [&](double end, double place) {
    return std::abs(end * quick.stretch + quick.shift - place);
  };
  const double overshoot = std::max(miss(window.low, 0), miss(window.high, 1));
  const double reach =
      std::abs(rule.coupling) * 1.0 * quick.weights.total + 24.0 * rule.temperature + prior;
  double gain_error = 0;
  for (unsigned k = 1; k < terms.classes; ++k) {
    for (unsigned other = 0; other < k; ++other) {
      const GainError error(quick, terms.single(k), terms.single(other), overshoot,
                            1.01 * reach + 1);
      gain_error = std::max(gain_error, error.worst());
    }
  }
  // Adding a prior rounds a cost once more, and GainError counts each part of it at least twice.
  if (prior > 0) gain_error *= 1.5;
  return gain_error + kErrorOfDoubles + 16 * kRounding * (reach + 1) +
         rule.temperature * (kDrawLogError + kHardwareLogError);
}

}  // namespace

QuickRule quick_rule(const SweepRule& rule, const TermTable& terms, Window window,
                     float prior_unit) {
  // About one decision in a thousand is closer than this, in bits.
  constexpr double kMostWorthwhileMargin = 0.02;
  QuickRule quick{};
  quick.weights = row_weights(rule.weights, {});
  quick.stretch = 1 / (window.high - window.low);
  quick.shift = -window.low * quick.stretch;
  quick.temperature = rule.temperature * kMarginUnit;
  quick.coupling = rule.coupling * (0x1p127F * kMarginUnit * 0x1p22F);
  quick.prior_unit = prior_unit * kMarginUnit;
  if (!is_tame(quick, terms, window)) return quick;
  if (prior_unit != 0) {
    if (!std::isnormal(quick.prior_unit) || prior_unit < 0) return quick;
    const double ruled_out = with_prior(0, kRuledOut, prior_unit);
    quick.prior_error =
        static_cast<float>(margin_error(quick, rule, terms, window, ruled_out) / ruled_out);
  }

  const double margin =
      margin_error(quick, rule, terms, window, with_prior(0, kRuledOut - 1, prior_unit));
  quick.least_margin = static_cast<float>(margin * kMarginUnit);
  quick.is_worthwhile = margin < kMostWorthwhileMargin && std::isfinite(quick.coupling);
  return quick;
}

}  // namespace voxseg::cuda
