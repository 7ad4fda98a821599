#include <cmath>
#include <numeric>

#include "core/device/device.hpp"
#include "core/model/markov_field.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

/// The probability of each labelling, numbered with voxel i as digit i in base `terms.classes`.
std::vector<double> boltzmann(const Voxels& voxels, const TermTable& terms, const SweepRule& rule) {
  reference::Volume volume(voxels);
  std::vector<double> probabilities(
      static_cast<std::size_t>(std::pow(terms.classes, volume.labels.size())));
  for (std::size_t state = 0; state < probabilities.size(); ++state) {
    std::size_t digits = state;
    for (int& label : volume.labels) {
      label = static_cast<int>(digits % terms.classes) + 1;
      digits /= terms.classes;
    }
    probabilities[state] =
        std::exp(-reference::field_energy(volume, terms, rule) / rule.temperature);
  }
  const double total = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  for (double& probability : probabilities) probability /= total;
  return probabilities;
}

/// Copies of one lattice along x, kept apart by columns that are outside. Each is a chain of its
/// own, so one sweep gives many independent draws.
class Copies {
 public:
  static constexpr std::size_t kCount = 1000;

  Copies(const Extent& lattice, const std::vector<double>& values) : lattice_(lattice) {
    const Extent extent{kCount * (lattice.x + 1), lattice.y, lattice.z};
    std::vector<double> all(extent.voxels(), std::nan(""));
    for (std::size_t copy = 0; copy < kCount; ++copy) {
      for (std::size_t i = 0; i < values.size(); ++i) all[index_of(copy, i)] = values[i];
    }
    image = image_of(extent, all, Storage::floats);
  }

  [[nodiscard]] std::size_t state_of(std::size_t copy, std::size_t classes) const {
    std::size_t state = 0;
    for (std::size_t i = lattice_.voxels(); i-- > 0;) {
      state = state * classes + image.labels[index_of(copy, i)] - 1;
    }
    return state;
  }

  Image image;

 private:
  [[nodiscard]] std::size_t index_of(std::size_t copy, std::size_t i) const {
    return (i / lattice_.x * kCount + copy) * (lattice_.x + 1) + i % lattice_.x;
  }

  Extent lattice_;
};

/// Pearson's statistic, in standard deviations above its mean. Rare states are pooled.
double excess_chi_square(const std::vector<double>& counts, const std::vector<double>& expected) {
  const double draws = std::accumulate(counts.begin(), counts.end(), 0.0);
  double statistic = 0;
  double freedom = -1;
  double observed = 0;
  double wanted = 0;
  for (std::size_t state = 0; state < counts.size(); ++state) {
    observed += counts[state];
    wanted += draws * expected[state];
    if (wanted < 10) continue;
    statistic += std::pow(observed - wanted, 2) / wanted;
    ++freedom;
    observed = wanted = 0;
  }
  return (statistic - freedom) / std::sqrt(2 * freedom);
}

TEST_CASE("the samplers' frequencies are those of the enumerated Boltzmann distribution") {
  struct Case {
    Extent lattice;
    std::size_t classes;
    int neighbors;
    double temperature;
  };
  const auto [lattice, classes, neighbors, temperature] =
      GENERATE(Case{{2, 2, 2}, 2, 26, 1}, Case{{2, 2, 2}, 2, 18, 1.5}, Case{{3, 2, 1}, 3, 6, 0.7},
               Case{{1, 2, 2}, 4, 26, 1});
  const Optimizer optimizer = GENERATE(Optimizer::metropolis, Optimizer::gibbs);
  CAPTURE(to_string(lattice), classes, neighbors, optimizer);
  std::vector<double> values{0.1, 1.3, 0.8, 1.9, 0.3, 1.6, 0.2, 0.9};
  values.resize(lattice.voxels());
  const std::vector<std::array<float, 3>> all{
      {0, 0.8F, 0}, {1, 1.2F, 0.3F}, {2, 0.7F, -0.2F}, {3, 0.5F, 0}};
  ClassTerms terms(classes, 1, false);
  for (std::size_t k = 0; k < classes; ++k) std::ranges::copy(all[k], terms.of_class(k).begin());
  const std::vector<Window> windows{{-10, 10}};

  Image one = image_of(lattice, values, Storage::floats);
  one.grid.steps[2][2] = 1.6;
  SweepRule rule = first_sweep_rule(
      one.grid, {.optimizer = optimizer, .neighbors = neighbors, .beta = 0.3, .t0 = temperature});
  const std::vector<double> exact = boltzmann({one, windows}, terms, rule);

  Copies copies(lattice, values);
  Loaded loaded(*open_cpu(), {copies.image, windows});
  std::vector<double> counts(exact.size());
  constexpr int kSweepsToForget = 20;
  for (int round = 0; round < 120; ++round) {
    for (int sweep = 0; sweep < kSweepsToForget; ++sweep, ++rule.sweep) loaded.sweep(terms, rule);
    for (std::size_t copy = 0; copy < Copies::kCount; ++copy)
      ++counts[copies.state_of(copy, classes)];
  }
  CHECK(excess_chi_square(counts, exact) < 4);

  // The test can tell: it rejects a coupling that is a fifth too strong.
  rule.coupling *= 1.2F;
  CHECK(excess_chi_square(counts, boltzmann({one, windows}, terms, rule)) > 6);
}

TEST_CASE("neighbours are weighted by their distance") {
  Grid grid{{9, 9, 9}};
  grid.steps[2][2] = 5;
  const NeighbourWeights all = neighbour_weights(grid, 26);
  CHECK(all.x == kFullWeight);
  CHECK(all.z == kFullWeight / 5);
  CHECK(all.xy == std::lround(kFullWeight / std::sqrt(2)));
  CHECK(all.xyz == std::lround(kFullWeight / std::sqrt(27)));
  CHECK(neighbour_weights(grid, 18).xyz == 0);
  CHECK(neighbour_weights(grid, 18).yz == std::lround(kFullWeight / std::sqrt(26)));
  CHECK(neighbour_weights(grid, 6).xy == 0);

  // The thickness of a single slice says nothing about its pixels.
  grid.extent.z = 1;
  grid.steps[2][2] = 0.001;
  CHECK(neighbour_weights(grid, 26).x == kFullWeight);
}

TEST_CASE("annealing takes about as many sweeps on a small volume as on a large one") {
  std::vector<int> sweeps;
  for (const Extent extent : {Extent{32, 32, 24}, Extent{96, 96, 72}}) {
    Image image = phantom_image(extent, 3, Storage::codes);
    const StageRecord mrf = segment_on(*open_cpu(), image).stages.records().back();
    CHECK(mrf.stopped == "converged");
    sweeps.push_back(mrf.iterations);
  }
  CHECK(std::abs(sweeps[0] - sweeps[1]) <= 2);
}

TEST_CASE("annealing reports its cap, and follows its seed") {
  const auto anneal_with = [](std::uint64_t seed) {
    Image image = phantom_image({40, 40, 20}, 3, Storage::codes);
    return segment_on(*open_cpu(), image, {.mrf = {.max_sweeps = 3, .seed = seed}});
  };
  CHECK(anneal_with(1).stages.records().back().stopped == "cap");
  CHECK(anneal_with(1).stages.records().back().iterations == 3);
  CHECK(anneal_with(1).labels_digest == anneal_with(1).labels_digest);
  CHECK(anneal_with(1).labels_digest != anneal_with(2).labels_digest);
}

}  // namespace
}  // namespace voxseg::test
