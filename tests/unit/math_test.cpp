#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "core/base/statistics.hpp"
#include "core/math/philox.hpp"
#include "core/math/site_update.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

std::array<std::uint32_t, 4> array_of(Words4 words) {
  return {words.a, words.b, words.c, words.d};
}

/// The worst `error(x)` over random x in [low, high].
template <class Measure>
double worst_between(float low, float high, const Measure& error) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> between(low, high);
  double worst = 0;
  for (int i = 0; i < 100000; ++i) worst = std::max(worst, std::abs(error(between(random))));
  return worst;
}

TEST_CASE("a quantile is the value that sorting puts there, however many are equal or in order") {
  std::mt19937 random(1);
  for (const std::size_t size : {1, 2, 33, 1000, 20'001}) {
    for (const unsigned distinct : {1U, 2U, 50U, 1'000'000U}) {
      std::vector<float> values(size);
      for (float& value : values) value = static_cast<float>(random() % distinct) - 7;
      std::vector<float> sorted = values;
      std::ranges::sort(sorted);
      for (const double part : {0.0, 0.01, 0.5, 0.98, 1.0}) {
        const float wanted = sorted[static_cast<std::size_t>(part * static_cast<double>(size - 1))];
        CHECK(quantile_of(values, part) == wanted);
        CHECK(quantile_of(sorted, part) == wanted);
      }
    }
  }
}

TEST_CASE("Philox gives its authors' known answers") {
  using Words = std::array<std::uint32_t, 4>;
  CHECK(array_of(philox({}, 0)) == Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
  CHECK(array_of(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822)) ==
        Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
}

TEST_CASE("the portable functions keep their stated errors") {
  CHECK(worst_between(-40, 0, [](float x) { return portable_exp2(x) / std::exp2(1.0 * x) - 1; }) <
        3.5e-6);
  CHECK(worst_between(0.25F, 4, [](float x) { return portable_log2(x) - std::log2(1.0 * x); }) <
        3.5e-6);
  CHECK(worst_between(1, 0x1p24F, [](float x) {
          return rough_log2(x, -24) + 24.0 - std::log2(1.0 * x);
        }) < 4e-5);
  CHECK(worst_between(1, 4, [](float x) { return rough_log2(x) - std::log2(1.0 * x); }) < 4e-5);
  CHECK(worst_between(1e-4F, 1, [](float x) { return portable_reciprocal(x) * (1.0 * x) - 1; }) <
        2e-7);
}

TEST_CASE("the portable functions are exact where they promise to be") {
  CHECK(portable_exp2(0) == 1);
  CHECK(portable_exp2(-INFINITY) == std::ldexp(1.0F, -40));
  for (int power = -126; power < 128; ++power) {
    CHECK(portable_log2(std::ldexp(1.0F, power)) == static_cast<float>(power));
  }
  CHECK(static_cast<std::int32_t>(rounded_product(-2.6F, 1000)) == -2600);
}

TEST_CASE("the logarithm of every draw is within the error that the GPU's sweep allows for") {
  SweepRule rule{};
  rule.draw_mask = 0xFFFFFF;
  double worst = 0;
  for (std::uint32_t bits = 1; bits <= rule.draw_mask; ++bits)
    worst = std::max(worst, std::abs(draw_log(rule, bits) + 24.0 - std::log2(bits)));
  CHECK(worst < kDrawLogError);
}

TEST_CASE("a proposal is any other label, each as often") {
  const std::uint32_t classes = GENERATE(2U, 3U, 8U, 255U);
  for (const std::uint32_t current : {1U, classes / 2, classes}) {
    std::vector<int> counts(classes + 1);
    const std::uint32_t words = 1U << 16;
    for (std::uint32_t word = 0; word < words; ++word) {
      ++counts.at(propose(spread_word(word << 16, classes), current, classes));
    }
    for (std::uint32_t label = 0; label <= classes; ++label) {
      const bool possible = label != 0 && label != current;
      CHECK_THAT(counts[label], WithinAbs(possible ? words / (classes - 1.0) : 0, possible));
    }
  }
}

}  // namespace
}  // namespace voxseg::test
