// The closed forms of core/ops/mixels against the integral that its header states.
#include "core/ops/mixels/mixels.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace voxseg {
namespace {

/// Each class's posterior of filling most of the voxel, by the midpoint rule.
std::array<double, kOutputClasses> integrated(const MixelModel& model, const MixelSamples& voxel) {
  constexpr int kSteps = 2000;
  const auto density = [&](std::size_t a, std::size_t b, double f) {
    double squares = 0;
    for (std::size_t i = 0; i < model.channels.size(); ++i) {
      const double mean = (1 - f) * model.mean(a, i) + f * model.mean(b, i);
      squares += std::pow((voxel.values[i] - mean) / model.sd(i), 2);
    }
    return std::exp(-squares / 2);
  };
  std::array<double, kOutputClasses> sums{};
  for (std::size_t a = 0; a < kOutputClasses; ++a) {
    const std::size_t b = (a + 1) % kOutputClasses;
    sums[a] += 1.0 * voxel.priors[a] * voxel.priors[a] * density(a, a, 0);
    for (int step = 0; step < kSteps; ++step) {
      const double f = (step + 0.5) / kSteps;
      sums[f < 0.5 ? a : b] += 2.0 * voxel.priors[a] * voxel.priors[b] * density(a, b, f) / kSteps;
    }
  }
  const double total = sums[0] + sums[1] + sums[2];
  for (double& sum : sums) sum /= total;
  return sums;
}

TEST_CASE("the posteriors of mixels are those of the integral over their fractions") {
  std::mt19937 random(3);
  const auto uniform = [&](float low, float high) {
    return low + (high - low) * static_cast<float>(random() % 1000) / 1000;
  };
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t channels = 1 + trial % 3;
    MixelModel model{.channels = {},
                     .means = std::vector<float>(kOutputClasses * channels),
                     .labels = {{0, 1, 0}, {1, 1, 0}, {2, 1, 0}},
                     .rule = {.floors = {{0, 1e-6F, 1e-6F}},
                              .cavities = 0,
                              .mixing = 2,
                              .borders = {{0.5F, 0.5F, 0.5F}},
                              .foreign_outliers = 0,
                              .least_outliers = 0,
                              .exponent = 1}};
    for (float& mean : model.means) mean = uniform(0, 100);
    const auto first = static_cast<std::uint8_t>(uniform(20, 110));
    const auto second = static_cast<std::uint8_t>(uniform(20, 110));
    MixelSamples voxel{
        {}, {first, second, static_cast<std::uint8_t>(kCellWeight - first - second)}, {0, 0, 0}};
    const float f = uniform(0, 1);
    for (std::size_t i = 0; i < channels; ++i) {
      const float sd = uniform(4, 15);
      model.channels.push_back(
          {.scale = kBitsPerSd / sd, .window = {-1e30F, 1e30F}, .uniform_bits = 30});
      voxel.values.push_back(std::lerp(model.means[i], model.means[channels + i], f) +
                             uniform(-sd, sd));
    }
    const MixelPosteriors found = mixels_on_host(model, voxel).posteriors(0);
    const auto expected = integrated(model, voxel);
    CAPTURE(trial);
    // A logistic function stands in for the Gaussian's integral.
    for (unsigned a = 0; a < kOutputClasses; ++a)
      CHECK(std::abs(found.of_class(a) / found.total - expected[a]) < 0.04);
  }
}

}  // namespace
}  // namespace voxseg
