#include "cuda/ops/sweep/quick_rule.hpp"

#include <array>
#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Two classes in a window, of any width and anywhere, with a rule for a sweep.
struct TwoClasses {
  explicit TwoClasses(std::mt19937& random) {
    const auto between = [&](float low, float high) {
      return std::uniform_real_distribution(low, high)(random);
    };
    const float width = std::exp2(between(-40, 40));
    window.low = width * between(-1, 1) * std::exp2(between(-2, 8));
    window.high = window.low + width;
    for (std::size_t k = 0; k < 2; ++k) {
      values[3 * k] = window.low + width * between(-0.1F, 1.1F);
      values[3 * k + 1] = std::exp2(between(0, 10)) / width;
      values[3 * k + 2] = between(0, 12);
    }
    rule.weights = {255, 255, 85, 180, 80, 80, 76};
    rule.coupling = std::exp2(between(-14, -5));
    rule.temperature = std::exp2(between(-6, 3));
    rule.draw_mask = 0xFFFFFF;
    rule.draw_base = 1;
  }

  [[nodiscard]] TermTable table() const { return {values.data(), 2, 1, false}; }

  Window window{};
  std::array<float, 7> values{};
  SweepRule rule{};
};

TEST_CASE("the GPU's quick way is within its margin of the exact one, or agrees with it") {
  std::mt19937 random(1);
  const float prior_unit = GENERATE(0.0F, 1e-5F, 0.06F, 2.0F);
  const auto draw_prior = [&] {
    return static_cast<PriorCode>(std::min<std::size_t>(random() % 400, kRuledOut));
  };
  int worthwhile = 0;
  int near_decisions = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const TwoClasses own(random);
    const cuda::QuickRule quick = cuda::quick_rule(own.rule, own.table(), own.window, prior_unit);
    if (!quick.is_worthwhile) continue;
    ++worthwhile;
    const ClassTerm from = own.table().single(0);
    const ClassTerm to = own.table().single(1);
    const auto gain = cuda::quick_gain_of(quick, from, to);
    const float beyond = (own.window.high - own.window.low) / 20;
    std::uniform_real_distribution samples(own.window.low - beyond, own.window.high + beyond);
    int faults = 0;
    for (int i = 0; i < 5000; ++i) {
      const float sample = samples(random);
      const auto bits = static_cast<std::uint32_t>(random());
      const auto tally = static_cast<std::uint32_t>(random()) % (2 * quick.weights.total + 1);
      const float x = clamp_to(own.window, sample);
      const PriorCode before = draw_prior();
      const PriorCode after = draw_prior();
      const float exact_gain = with_prior(cost(from, x), before, prior_unit) -
                               with_prior(cost(to, x), after, prior_unit);
      const double exact =
          static_cast<double>(slack(own.rule, bits, exact_gain)) -
          resistance(own.rule, static_cast<std::int32_t>(tally - quick.weights.total));
      const float plain = cuda::margin_of(quick, gain, cuda::place_of(quick, sample),
                                          std::log2(draw(own.rule, bits) * 0x1p-24F), tally);
      const auto [margin, clearance] = cuda::under_priors(quick, plain, before, after);
      const float allowed = quick.least_margin + (std::abs(margin) - clearance);
      const bool is_near = std::abs(exact) < 1 || clearance <= quick.least_margin;
      const bool holds = is_near ? std::abs(margin - exact * cuda::kMarginUnit) <= allowed
                                 : (margin > 0) == (exact > 0);
      near_decisions += is_near ? 1 : 0;
      faults += holds ? 0 : 1;
    }
    CAPTURE(prior_unit, trial);
    CHECK(faults == 0);
  }
  CHECK(worthwhile > 200);
  CHECK(near_decisions > 10000);
}

TEST_CASE("the quick way is not taken where it could overflow") {
  std::mt19937 random(1);
  const TwoClasses own(random);
  const Window window = GENERATE(Window{0, 0}, Window{-3e38F, 3e38F}, Window{0, 1e-44F},
                                 Window{-INFINITY, INFINITY}, Window{0, 1e30F});
  CHECK_FALSE(cuda::quick_rule(own.rule, own.table(), window).is_worthwhile);
}

}  // namespace
}  // namespace voxseg::test
