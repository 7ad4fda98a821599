#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "core/device/device.hpp"
#include "core/model/estimators.hpp"
#include "core/model/optimal_partition.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/loaded.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

Model model_of(const std::vector<Statistics>& classes) {
  Model model;
  for (const auto [weight, mean, sd] : classes) {
    model.classes.push_back(
        {static_cast<int>(model.classes.size() + 1), weight, {mean}, {sd * sd}});
  }
  return model;
}

Statistics class_of(const Mixture& mixture, std::size_t k) {
  return {mixture.model().classes[k].weight, mixture.model().classes[k].mean[0], mixture.sd(k, 0)};
}

std::vector<double> draw_from(const std::vector<Statistics>& classes, std::size_t count,
                              std::mt19937& random) {
  std::vector<double> values;
  for (const auto [weight, mean, sd] : classes) {
    std::normal_distribution<double> normal(mean, sd);
    std::generate_n(std::back_inserter(values), std::lround(weight * static_cast<double>(count)),
                    [&] { return static_cast<float>(normal(random)); });
  }
  return values;
}

double log_likelihood_of(const std::vector<double>& values, const Mixture& mixture) {
  double sum = 0;
  for (const double value : values) {
    double density = 0;
    for (std::size_t k = 0; k < mixture.model().classes.size(); ++k) {
      const auto [weight, mean, sd] = class_of(mixture, k);
      density += weight / sd * std::exp(-std::pow((value - mean) / sd, 2) / 2);
    }
    sum += std::log(density / std::sqrt(2 * std::numbers::pi));
  }
  return sum / static_cast<double>(values.size());
}

/// Floats on the CPU, ready to be fitted.
struct Fitting {
  explicit Fitting(const std::vector<double>& values)
      : image(image_of(values, Storage::floats)),
        statistics(statistics_in(image, 2)),
        loaded(*open_cpu(), {image, statistics.windows()}) {}

  Image image;
  IntensityStatistics statistics;
  Loaded loaded;
};

TEST_CASE("EM's likelihood never falls") {
  std::mt19937 random(GENERATE(1U, 2U, 3U, 4U, 5U, 6U));
  std::uniform_real_distribution<double> unit(0, 1);
  const auto random_classes = [&](std::size_t count) {
    std::vector<Statistics> classes(count);
    for (Statistics& gaussian : classes) {
      gaussian = {1 / static_cast<double>(count), 100 * unit(random), 5 + 15 * unit(random)};
    }
    return classes;
  };
  const std::vector<double> values = draw_from(random_classes(3), 6000, random);
  Fitting fitting(values);
  Mixture mixture(model_of(random_classes(2 + random() % 4)), Covariance::diagonal,
                  fitting.statistics);
  const double first = log_likelihood_of(values, mixture);
  double before = first;
  for (int iteration = 0; iteration < 40; ++iteration) {
    const ClassTerms terms = mixture.terms(Weights::included);
    const Moments moments = fitting.loaded.passes.mixture_moments(terms);
    CHECK_THAT(mixture.log_likelihood(moments, terms) - std::log(fitting.statistics.channels[0].sd),
               WithinAbs(before, 1e-4));
    mixture.reestimate(moments, terms);
    const double after = log_likelihood_of(values, mixture);
    CHECK(after >= before - 1e-8);
    before = after;
  }
  CHECK(before > first + 0.01);
}

TEST_CASE("k-means and then EM find the mixture that the values were drawn from") {
  const std::vector<Statistics> truth{{0.2, -50, 5}, {0.5, 0, 12}, {0.3, 70, 8}};
  std::mt19937 random(1);
  Fitting fitting(draw_from(truth, 100000, random));
  Mixture mixture(model_of({{0.3, -20, 30}, {0.3, 0, 30}, {0.4, 20, 30}}), Covariance::diagonal,
                  fitting.statistics);
  CHECK_FALSE(fit_kmeans(fitting.loaded.passes, mixture, 1).converged);
  CHECK(fit_kmeans(fitting.loaded.passes, mixture).converged);
  CHECK_FALSE(fit_em(fitting.loaded.passes, mixture, Weights::included, 1).converged);
  CHECK(fit_em(fitting.loaded.passes, mixture).converged);
  for (std::size_t k = 0; k < truth.size(); ++k) {
    CHECK_THAT(class_of(mixture, k).weight, WithinAbs(truth[k].weight, 0.005));
    CHECK_THAT(class_of(mixture, k).mean, WithinAbs(truth[k].mean, 0.3));
    CHECK_THAT(class_of(mixture, k).sd, WithinAbs(truth[k].sd, 0.3));
  }
}

TEST_CASE("a class that has lost its voxels keeps its place and harms no other") {
  std::mt19937 random(1);
  Fitting fitting(draw_from({{0.5, 0, 1}, {0.5, 10, 1}}, 2000, random));
  Mixture mixture(model_of({{0.3, 1, 2}, {0.3, 9, 2}, {0.4, 1e4, 2}}), Covariance::diagonal,
                  fitting.statistics);
  CHECK(fit_kmeans(fitting.loaded.passes, mixture).converged);
  CHECK(fit_em(fitting.loaded.passes, mixture).converged);
  CHECK_THAT(class_of(mixture, 1).mean, WithinAbs(10, 0.1));
  CHECK(class_of(mixture, 2).weight == 0);
  CHECK(class_of(mixture, 2).mean == 1e4);

  fitting.loaded.passes.assign(mixture.terms(Weights::included));
  const std::vector<ClassSummary> classes =
      summarise(fitting.loaded.scan, fitting.loaded.scan.labels, mixture.model());
  CHECK(classes[1].voxels == 1000);
  CHECK(classes[2].voxels == 0);
  CHECK(std::isnan(classes[2].mean[0]));
}

/// The least sum of squares of any split of `values` into `runs` runs, by trying them all.
double least_squares(std::span<const ValueCount> values, std::size_t runs) {
  double best = INFINITY;
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (std::size_t end = 1; end + runs - 1 <= values.size(); ++end) {
    const double value = values[end - 1].value;
    const auto voxels = static_cast<double>(values[end - 1].count);
    count += voxels;
    sum += voxels * value;
    squares += voxels * value * value;
    if (runs == 1 && end < values.size()) continue;
    const double rest = runs == 1 ? 0 : least_squares(values.subspan(end), runs - 1);
    best = std::min(best, squares - sum * sum / count + rest);
  }
  return best;
}

TEST_CASE("the start of k-means is the best of all partitions") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t classes = 2 + random() % 4;
    std::vector<ValueCount> values(classes + random() % 12);
    float value = -100;
    double voxels = 0;
    for (ValueCount& entry : values) {
      entry = {value += static_cast<float>(1 + random() % 40), 1 + random() % 100};
      voxels += static_cast<double>(entry.count);
    }
    double squares = 0;
    for (const Statistics& run : optimal_partition(values, classes)) {
      squares += run.weight * voxels * run.sd * run.sd;
    }
    CHECK_THAT(squares, WithinAbs(least_squares(values, classes), 1e-4));
  }
}

}  // namespace
}  // namespace voxseg::test
