#include "tests/parity/parity.hpp"

#include <cmath>

#include "tests/reference/reference.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr unsigned kSeed = 7;

struct PassResults {
  Moments nearest;
  Moments mixture;
  Moments labelled;
  std::vector<std::uint64_t> changed;
  std::vector<Label> swept;
  std::vector<Label> assigned;
};

PassResults run_passes(Device& device, Trial trial, int sweeps) {
  const auto backend = device.load(trial.voxels());
  PassResults results;
  results.nearest = backend->nearest_moments(trial.terms);
  results.mixture = backend->mixture_moments(trial.terms);
  results.labelled = backend->label_moments(trial.terms);
  for (int sweep = 0; sweep < sweeps; ++sweep, ++trial.rule.sweep) {
    results.changed.push_back(backend->sweep(trial.terms, trial.rule));
  }
  backend->collect_labels();
  results.swept = labels_of(trial.image);
  backend->assign(trial.terms);
  backend->collect_labels();
  results.assigned = labels_of(trial.image);
  return results;
}

template <class Labels>
std::size_t count_differences(const Labels& a, const std::vector<Label>& b) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] != b[i] ? 1 : 0;
  return count;
}

/// Each voxel's term is rounded to its unit; the errors add up like a random walk, except where
/// voxels share a value or a share rounds to nothing.
double rounding_allowance(double voxels, double unit, double sum) {
  return (2 * std::sqrt(voxels) + 0.1 * voxels) / unit + 1e-5 * (std::abs(sum) + 1);
}

void check_sums(const Moments& moments, const std::vector<reference::Sums>& expected,
                double voxels) {
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const auto check = [&](std::int64_t sum, double unit, double wanted) {
      CHECK_THAT(static_cast<double>(sum) / unit,
                 WithinAbs(wanted, rounding_allowance(voxels, unit, expected[k].weight)));
    };
    check(moments.classes[k].weight, kWeightUnit, expected[k].weight);
    check(moments.classes[k].first, kFirstMomentUnit, expected[k].first);
    check(moments.classes[k].second, kSecondMomentUnit, expected[k].second);
  }
}

/// Voxels whose label is not, to within rounding, that of the cheapest class.
std::size_t count_not_cheapest(const reference::Volume& volume, ClassTerms terms,
                               const std::vector<Label>& labels) {
  std::size_t count = 0;
  for (std::size_t voxel = 0; voxel < labels.size(); ++voxel) {
    if (volume.labels[voxel] == 0 || labels[voxel] == 0) {
      count += volume.labels[voxel] != labels[voxel] ? 1 : 0;
      continue;
    }
    const double energy = reference::data_energy(volume, terms, voxel, labels[voxel]);
    for (int label = 1; label <= static_cast<int>(terms.size()); ++label) {
      count += reference::data_energy(volume, terms, voxel, label) < energy - 1e-5 ? 1 : 0;
    }
  }
  return count;
}

}  // namespace

void check_same_passes(Device& first, Device& second, const Extent& extent, int classes,
                       Storage storage, int neighbors) {
  CAPTURE(to_string(extent), classes, storage, neighbors);
  const auto a = run_passes(first, make_trial(extent, classes, storage, neighbors, kSeed), 3);
  const auto b = run_passes(second, make_trial(extent, classes, storage, neighbors, kSeed), 3);
  CHECK(a.nearest == b.nearest);
  CHECK(a.mixture == b.mixture);
  CHECK(a.labelled == b.labelled);
  CHECK(a.changed == b.changed);
  CHECK(count_differences(a.swept, b.swept) == 0);
  CHECK(count_differences(a.assigned, b.assigned) == 0);
}

void check_against_reference(Device& device, const Extent& extent, int classes, Storage storage,
                             int neighbors) {
  CAPTURE(to_string(extent), classes, storage, neighbors);
  const auto results =
      run_passes(device, make_trial(extent, classes, storage, neighbors, kSeed), 1);
  Trial trial = make_trial(extent, classes, storage, neighbors, kSeed);
  reference::Volume volume(trial.voxels());
  const auto voxels = static_cast<double>(extent.voxels());

  check_sums(results.nearest, reference::nearest_sums(volume, trial.terms), voxels);
  check_sums(results.mixture, reference::mixture_sums(volume, trial.terms), voxels);
  check_sums(results.labelled, reference::label_sums(volume, trial.terms), voxels);
  CHECK_THAT(static_cast<double>(results.mixture.cost) / kCostUnit * std::log(2.0),
             WithinAbs(reference::mixture_energy(volume, trial.terms),
                       rounding_allowance(voxels, kCostUnit, voxels)));
  CHECK(count_not_cheapest(volume, trial.terms, results.assigned) == 0);

  CHECK(results.changed[0] == count_differences(volume.labels, results.swept));
  const int ties = reference::sweep(volume, trial.terms, trial.rule, results.swept);
  CHECK(ties <= 2 + voxels / 1000);
  CHECK(count_differences(volume.labels, results.swept) == 0);
}

}  // namespace voxseg::test
