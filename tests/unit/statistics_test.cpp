// Selection, sorting and the sums of a bias field, against the standard library and plain loops.
#include "core/base/statistics.hpp"

#include <map>
#include <random>

#include "core/base/radix_sort.hpp"
#include "core/model/binning.hpp"
#include "core/ops/bias/least_squares.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Of both signs and of many sizes, with ties, or in a pattern that misleads an even sample.
std::vector<float> awkward_floats(std::size_t count, int kind) {
  std::mt19937 random(kind);
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  for (std::size_t i = 0; i < count; ++i) {
    const float own = normal(random);
    values[i] = kind == 0   ? own * std::exp(9 * normal(random))
                : kind == 1 ? std::rint(2 * own)
                            : own + (i % divide_up(count, 512) == 0 ? 100.0F : 0.0F);
  }
  return values;
}

TEST_CASE("order statistics and the radix sort agree with std::sort") {
  const std::size_t count = GENERATE(1, 2, 33, 4095, 4096, 30'001);
  const int kind = GENERATE(0, 1, 2);
  CAPTURE(count, kind);
  std::vector<float> values = awkward_floats(count, kind);
  std::vector<float> sorted = values;
  std::ranges::sort(sorted);
  for (const std::size_t rank : {std::size_t{0}, count / 100, count / 2, count - 1})
    CHECK(order_statistic(values, rank) == sorted[rank]);
  radix_sort(values);
  CHECK(values == sorted);
}

TEST_CASE("one channel's bins are those of two copies of it, and hold equal counts") {
  const int kind = GENERATE(0, 1);
  const std::vector<float> one = awkward_floats(4096, kind);
  const std::vector<float> two = joined<float>({one, one});
  const Binning by_sorting(one, one.size(), 5);
  const Binning by_selection(two, one.size(), 5);
  std::map<int, std::size_t> counts;
  std::size_t differing = 0;
  for (std::size_t i = 0; i < one.size(); ++i) {
    differing += by_sorting.bin(one, one.size(), i) != by_selection.bin(two, one.size(), i) ? 1 : 0;
    ++counts[by_sorting.bin(one, one.size(), i)];
  }
  CHECK(differing == 0);
  for (int bin = 0; kind == 0 && bin < 32; ++bin) CHECK(counts[bin] == 128);
}

TEST_CASE("a bias field's equations are the sums of its centred design matrix") {
  constexpr std::size_t kVoxels = 5003;
  constexpr float kZero = -20;
  constexpr double kLeastVariation = 0.02;
  std::mt19937 random(4);
  std::uniform_real_distribution<float> within(-1, 1);
  std::vector<Float3> positions;
  std::vector<float> samples;
  std::vector<Label> labels;
  for (std::size_t i = 0; i < kVoxels; ++i) {
    // No voxel has label 2.
    labels.push_back(std::array<Label, 3>{kOutside, 1, 3}[random() % 3]);
    positions.push_back({within(random), within(random), within(random)});
    samples.push_back(50.0F * labels[i] + 9 * within(random) + 5 * positions[i].x);
  }
  const auto term = [&](std::size_t voxel, std::size_t i) {
    const auto [x, y, z] = positions[voxel];
    const auto [a, b, c] = kBiasExponents[i];
    return std::pow(x, a) * std::pow(y, b) * std::pow(z, c);
  };
  BiasEquations expected;
  for (const int label : {1, 3}) {
    const auto members = items_where(kVoxels, [&](std::size_t i) { return labels[i] == label; });
    const auto mean_of = [&](const auto& value) {
      double sum = 0;
      for (const std::uint32_t voxel : members) sum += value(voxel);
      return sum / static_cast<double>(members.size());
    };
    const double mean = mean_of([&](std::size_t voxel) { return samples[voxel] - kZero; });
    const auto residual = [&](std::size_t voxel) { return samples[voxel] - kZero - mean; };
    const double variance =
        mean_of([&](std::size_t voxel) { return std::pow(residual(voxel), 2); }) +
        std::pow(kLeastVariation * mean, 2);
    const auto centres = map_items(kBiasTerms, [&](std::size_t i) {
      return mean_of([&](std::size_t voxel) { return term(voxel, i); });
    });
    for (const std::uint32_t voxel : members) {
      std::array<double, kBiasTerms> row{};
      expected.weight += mean * mean / variance;
      for (std::size_t i = 0; i < kBiasTerms; ++i) {
        row[i] = term(voxel, i) - centres[i];
        expected.right_hand_side[i] += residual(voxel) * mean / variance * row[i];
        for (std::size_t j = 0; j <= i; ++j)
          expected.matrix(i, j) += mean * mean / variance * row[i] * row[j];
      }
    }
  }
  // Two more voxels are outliers, which must not count.
  for (const Label label : std::array<Label, 2>{1, 3}) {
    positions.push_back({1, 1, 1});
    samples.push_back(900);
    labels.push_back(label);
  }
  const BiasEquations found =
      sum_bias_equations(positions, samples, kZero, labels, {kLeastVariation, 4});
  const double tolerance = 1e-6 * expected.weight;
  CHECK(std::abs(found.weight - expected.weight) < tolerance);
  for (std::size_t i = 0; i < kBiasTerms; ++i) {
    CHECK(std::abs(found.right_hand_side[i] - expected.right_hand_side[i]) < tolerance / 10);
    for (std::size_t j = 0; j <= i; ++j)
      CHECK(std::abs(found.matrix(i, j) - expected.matrix(i, j)) < tolerance);
  }
}

}  // namespace
}  // namespace voxseg::test
