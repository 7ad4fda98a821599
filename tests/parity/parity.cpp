#include "tests/parity/parity.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "core/base/parallel.hpp"
#include "core/ops/passes/raw_moments.hpp"
#include "tests/reference/reference.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

struct PassResults {
  Moments nearest;
  Moments mixture;
  Moments labelled;
  std::vector<SweepResult> sweeps = {};
  /// After the sweeps.
  std::vector<Label> swept = {};
  std::vector<Belief> beliefs = {};
  std::int64_t cut = 0;
  std::vector<Label> assigned = {};
  Usage usage = {};
};

PassResults run_passes(Device& device, const TrialKind& kind, int sweeps) {
  Trial trial(kind);
  Loaded loaded(device, trial.voxels());
  PassResults results{loaded.passes.nearest_moments(trial.terms),
                      loaded.passes.mixture_moments(trial.terms),
                      loaded.passes.label_moments(trial.terms)};
  for (int sweep = 0; sweep < sweeps; ++sweep, ++trial.rule.sweep) {
    results.sweeps.push_back(loaded.sweep(trial.terms, trial.rule));
  }
  loaded.collect();
  results.swept = labels_of(trial.image);
  results.beliefs = trial.beliefs;
  results.cut = cut_weight(loaded.scan, trial.rule.weights);
  loaded.passes.assign(trial.terms);
  loaded.collect();
  results.assigned = labels_of(trial.image);
  results.usage = loaded.queue->usage();
  return results;
}

template <class Labels>
std::int64_t count_differences(const Labels& a, const std::vector<Label>& b) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] != b[i] ? 1 : 0;
  return count;
}

/// Each voxel's term is rounded to its unit; the errors add up like a random walk, except where
/// voxels share a value or a share rounds to nothing.
double rounding_allowance(double voxels, double unit, double sum) {
  return (2 * std::sqrt(voxels) + 0.1 * voxels) / unit + 1e-5 * (std::abs(sum) + 1);
}

/// The sums that are further from the reference's than rounding explains.
std::size_t count_wrong_sums(const Moments& moments, const reference::Sums& expected,
                             const TrialKind& kind) {
  std::size_t wrong = 0;
  auto sum = moments.sums.begin();
  for (const std::vector<double>& own : expected) {
    for (std::size_t i = 0; i < own.size(); ++i) {
      const double unit =
          i == 0 ? kWeightUnit : (i <= kind.channels ? kFirstMomentUnit : kSecondMomentUnit);
      const double allowance =
          rounding_allowance(static_cast<double>(kind.extent.voxels()), unit, own[0]);
      wrong += std::abs(static_cast<double>(*sum++) / unit - own[i]) <= allowance ? 0 : 1;
    }
  }
  return wrong;
}

/// Voxels whose label is not, to within rounding, that of the cheapest class.
std::size_t count_not_cheapest(const reference::Volume& volume, const TermTable& terms,
                               const std::vector<Label>& labels) {
  std::size_t count = 0;
  for (std::size_t voxel = 0; voxel < labels.size(); ++voxel) {
    if (volume.labels[voxel] == 0 || labels[voxel] == 0) {
      count += volume.labels[voxel] != labels[voxel] ? 1 : 0;
      continue;
    }
    const double energy = reference::data_energy(volume, terms, voxel, labels[voxel]);
    for (int label = 1; label <= static_cast<int>(terms.classes); ++label) {
      count += reference::data_energy(volume, terms, voxel, label) < energy - 1e-5 ? 1 : 0;
    }
  }
  return count;
}

void check_sweep(const PassResults& results, const TrialKind& kind) {
  Trial after(kind);
  after.beliefs = results.beliefs;
  std::ranges::copy(results.swept, after.image.labels.begin());
  const reference::Volume tested(after.voxels());

  Trial trial(kind);
  reference::Volume volume(trial.voxels());
  const double before = reference::pair_energy(volume, trial.rule);
  const auto in_nats = [&](std::int64_t cut) {
    return static_cast<double>(cut) * trial.rule.coupling * std::numbers::ln2;
  };
  CHECK_THAT(in_nats(results.cut - results.sweeps[0].cut), WithinAbs(before, 1e-5));
  CHECK(results.sweeps[0].changed == count_differences(volume.labels, results.swept));
  CHECK(reference::sweep(volume, trial.terms, trial.rule, tested) <=
        static_cast<int>(3 + kind.extent.voxels() / 100));
  CHECK(count_differences(volume.labels, results.swept) == 0);
  CHECK((volume.beliefs == tested.beliefs));
  CHECK_THAT(in_nats(results.sweeps[0].cut),
             WithinAbs(reference::pair_energy(volume, trial.rule) - before, 1e-5));
}

/// The statistics of the voxels with this label.
void check_last_channel(const reference::Volume& volume, const Segmentation& result, int label) {
  const ClassSummary& row = result.classes[label - 1];
  double count = 0;
  double first = 0;
  double second = 0;
  for (std::size_t voxel = 0; voxel < volume.values.size(); ++voxel) {
    if (result.wide_labels[voxel] != label) continue;
    const double difference = volume.values[voxel].back() - row.mean.back();
    count += 1;
    first += difference;
    second += difference * difference;
  }
  CHECK(static_cast<double>(row.voxels) == count);
  CHECK_THAT(first / count, WithinAbs(0, 1e-6));
  CHECK_THAT(row.sd.back(), WithinAbs(std::sqrt(second / count), 1e-6));
}

/// The last class repeats the first, so it must lose every tie.
void check_table(Device& device, std::size_t voxels, std::size_t classes, std::size_t channels,
                 bool is_full, double remoteness) {
  CAPTURE(voxels, classes, channels, is_full, remoteness);
  auto [model, image] = make_draws(voxels, classes, channels, is_full, remoteness);
  model.classes.push_back(model.classes.front());
  model.classes.back().label = 65535;
  const Segmentation result = classify_on(device, image, model);
  CHECK(result.classes.back().voxels == 0);

  const reference::Volume volume({image, std::vector(channels, kAllSamples)});
  std::size_t wrong = 0;
  for (std::size_t voxel = 0; voxel < voxels;
       voxel += divide_up(voxels * classes * channels * channels, 20'000'000)) {
    const auto energy_of = [&, &all = model.classes](std::size_t k) {
      return reference::energy_under(all[k], is_full, volume.values[voxel]);
    };
    const double chosen = energy_of(result.wide_labels[voxel] - 1);
    for (std::size_t k = 0; k < classes; ++k) wrong += energy_of(k) < chosen - 1e-3 ? 1 : 0;
  }
  CHECK(wrong == 0);
  check_last_channel(volume, result, result.wide_labels[voxels / 2]);
  CHECK(classify_on(*open_cpu(), image, model).labels_digest == result.labels_digest);
}

}  // namespace

Usage check_same_passes(Device& first, Device& second, const TrialKind& kind) {
  INFO(describe(kind));
  const PassResults a = run_passes(first, kind, 3);
  const PassResults b = run_passes(second, kind, 3);
  CHECK(a.nearest == b.nearest);
  CHECK(a.mixture == b.mixture);
  CHECK(a.labelled == b.labelled);
  CHECK(a.sweeps == b.sweeps);
  CHECK(count_differences(a.swept, b.swept) == 0);
  CHECK((a.beliefs == b.beliefs));
  CHECK(a.cut == b.cut);
  CHECK(count_differences(a.assigned, b.assigned) == 0);
  return a.usage;
}

void check_against_reference(Device& device, const TrialKind& kind) {
  INFO(describe(kind));
  const PassResults results = run_passes(device, kind, 1);
  Trial trial(kind);
  const reference::Volume volume(trial.voxels());
  const auto voxels = static_cast<double>(kind.extent.voxels());

  CHECK(count_wrong_sums(results.nearest, reference::nearest_sums(volume, trial.terms), kind) == 0);
  CHECK(count_wrong_sums(results.mixture, reference::mixture_sums(volume, trial.terms), kind) == 0);
  CHECK(count_wrong_sums(results.labelled, reference::label_sums(volume, trial.terms), kind) == 0);
  CHECK_THAT(static_cast<double>(results.mixture.cost) / kCostUnit * std::numbers::ln2,
             WithinAbs(reference::mixture_energy(volume, trial.terms),
                       rounding_allowance(voxels, kCostUnit, voxels)));
  CHECK(count_not_cheapest(volume, trial.terms, results.assigned) == 0);
  check_sweep(results, kind);
}

Moments check_narrow_class(Device& device, double sd, bool is_full) {
  CAPTURE(sd, is_full);
  constexpr double kOffset = 1000;
  const TrialKind kind{{700, 3, 2}, 17, Storage::floats, 26, Optimizer::icm, 7, is_full};
  const std::size_t voxels = kind.extent.voxels();
  Model model = make_draws(1, kind.classes, kind.channels, is_full).model;
  for (double& covariance : model.classes.front().covariance) covariance *= sd * sd;
  for (Gaussian& gaussian : model.classes) {
    for (double& mean : gaussian.mean) mean += kOffset;
  }
  std::mt19937 random;
  std::uniform_real_distribution<double> noise(-1.7, 1.7);
  std::vector<double> values(voxels * kind.channels);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t k = i % voxels % model.classes.size();
    values[i] = model.classes[k].mean[i / voxels] + (k == 0 ? sd : 1) * noise(random);
  }
  Image image = image_of(kind.extent, values, Storage::floats);
  const Voxels all{image, std::vector(kind.channels, Window{kOffset - 50, kOffset + 50})};
  const ClassTerms terms(model, image.calibrations, Weights::included);
  CHECK(raw_sums_for(PassKind::mixture_moments, terms, all.windows.data()).has_value() ==
        (sd > 0.1));
  Moments moments = Loaded(device, all).passes.mixture_moments(terms);
  CHECK(count_wrong_sums(moments, reference::mixture_sums(reference::Volume(all), terms), kind) ==
        0);
  return moments;
}

FitOptions every_correction(Optimizer optimizer) {
  return {.mrf = {.optimizer = optimizer},
          .denoise = true,
          .bias = true,
          .partial_volume = optimizer != Optimizer::mmd,
          .rims = 2};
}

std::set<Output> every_map() {
  return {Output::posteriors, Output::fractions, Output::uncertainty,
          Output::bias,       Output::corrected, Output::thickness};
}

void check_same_results(const Segmentation& first, const Segmentation& second) {
  CHECK(first.labels_digest == second.labels_digest);
  CHECK(first.model == second.model);
  CHECK(first.outlier_voxels == second.outlier_voxels);
  CHECK((first.fitted_samples == second.fitted_samples));
  for (std::size_t k = 0; k < first.classes.size(); ++k) {
    if (first.classes[k].voxels == 0) continue;
    CHECK(first.classes[k].mean == second.classes[k].mean);
    CHECK(first.classes[k].sd == second.classes[k].sd);
  }
  for (const auto& [map, volumes] : first.maps) {
    CAPTURE(static_cast<int>(map));
    CHECK(std::ranges::equal(volumes, second.maps.at(map)));
  }
  for (const auto& [output, volume] : first.label_volumes) {
    const auto is_same = [](const auto& a, const auto& b) { return std::ranges::equal(a, b); };
    CHECK(std::visit(is_same, volume.voxels, second.label_volumes.at(output).voxels));
  }
}

void check_classify(Device& device) {
  for (const double remoteness : {0.0, 1e6}) {
    for (const bool is_full : {false, true}) {
      check_table(device, 1, 1, 1, is_full, remoteness);
      check_table(device, 129, 7, 3, is_full, remoteness);
      check_table(device, 700, 300, 1, is_full, remoteness);
      check_table(device, 300, 1000, 17, is_full, remoteness);
      check_table(device, 130, 301, 64, is_full, remoteness);
    }
  }
  check_table(device, 200, 65534, 2, false, 0);
  // Large enough for a GPU to shortlist them.
  check_table(device, 300, 4100, 8, false, 0);
  check_table(device, 130, 4200, 61, false, 1e6);
}

}  // namespace voxseg::test
