// Whole segmentations of data that breaks careless fits.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/base/error.hpp"
#include "core/device/device.hpp"
#include "core/phantom/phantom.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

constexpr Extent kExtent{30, 20, 12};

struct Tissue {
  double mean;
  double sd;
};

/// Slabs of equal size along z, one for each tissue.
std::vector<double> slabs_of(const std::vector<Tissue>& tissues) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> values(kExtent.voxels());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Tissue tissue = tissues[i * tissues.size() / values.size()];
    values[i] = tissue.mean + tissue.sd * normal(random);
  }
  return values;
}

/// Checks that each slab gets its own label after every stage. Returns the last result.
Segmentation check_slabs(const std::vector<double>& values, int classes, Storage storage) {
  Segmentation result;
  for (const Stage stage : {Stage::kmeans, Stage::em, Stage::mrf}) {
    CAPTURE(stage, storage);
    Image image = image_of(kExtent, values, storage);
    result = segment_on(*open_cpu(), image, {.classes = classes, .stop_after = stage});
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      wrong += image.labels[i] != 1 + i * classes / values.size() ? 1 : 0;
    }
    CHECK(wrong == 0);
    CHECK(result.stages.records().back().stopped == "converged");
  }
  return result;
}

TEST_CASE("classes without variance") {
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  CHECK(check_slabs(slabs_of({{0, 0}, {100, 8}, {200, 8}}), 3, storage).classes[0].sd[0] == 0);
  CHECK(check_slabs(slabs_of({{0, 0}, {1, 0}, {60000, 0}}), 3, storage).classes[1].mean[0] == 1);
}

TEST_CASE("values of any sign, offset and scale") {
  const auto [offset, scale] = GENERATE(std::pair{-1000.0, 1.0}, std::pair{1e6, 1.5},
                                        std::pair{0.0, 1e-20}, std::pair{-1e25, 1e22});
  CAPTURE(offset, scale);
  std::vector<double> values = slabs_of({{0, 10}, {120, 10}, {240, 10}});
  for (double& value : values) value = offset + scale * value;
  const ClassSummary middle = check_slabs(values, 3, Storage::floats).classes[1];
  CHECK_THAT((middle.mean[0] - offset) / scale, WithinAbs(120, 0.5));
  CHECK_THAT(middle.sd[0] / scale, WithinAbs(10, 0.5));
}

TEST_CASE("a few hot or cold voxels neither claim a class nor drag one") {
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  std::vector<double> values = slabs_of({{5000, 8}, {5100, 8}, {5200, 8}});
  values.front() = 0;
  values[values.size() - 1] = storage == Storage::floats ? 3e38 : 65535;
  values[values.size() - 100] = 60000;
  values[values.size() - 200] = 30000;
  CHECK(check_slabs(values, 3, storage).outlier_voxels == 4);
}

TEST_CASE("on request, a few extreme voxels do claim a class") {
  std::vector<double> values = slabs_of({{5000, 8}, {5100, 8}});
  std::fill_n(values.begin(), 20, 9000);
  Image image = image_of(kExtent, values, GENERATE(Storage::codes, Storage::floats));
  CHECK(segment_on(*open_cpu(), image, {.outliers = Outliers::kept}).classes[2].voxels == 20);
}

TEST_CASE("a huge fill value is a class, and blurs no other") {
  const double fill = GENERATE(-1e9, -1e29);
  const Segmentation result =
      check_slabs(slabs_of({{fill, 0}, {0, 1}, {15, 1}, {30, 1}}), 4, Storage::floats);
  CHECK_THAT(result.model.classes[2].covariance[0], WithinAbs(1, 0.1));
}

TEST_CASE("a float background takes in the ripples that resampling has left on it") {
  std::vector<double> values = slabs_of({{0, 0}, {0, 0}, {90, 8}, {90, 8}, {190, 8}, {190, 8}});
  for (std::size_t i = 0; i < 600; ++i) values[1800 + i] = std::pow(-0.27, 1 + i % 20);
  check_slabs(values, 3, Storage::floats);
}

TEST_CASE("as many classes as distinct values, even if one value is rare") {
  std::vector<double> values(200000, 5);
  values[77] = 6;
  values[123457] = 9000;
  Image image = image_of(values, GENERATE(Storage::codes, Storage::floats));
  const auto classes = segment_on(*open_cpu(), image).classes;
  CHECK(classes[1].voxels == 1);
  CHECK(classes[2].voxels == 1);
}

TEST_CASE("255 classes") {
  std::vector<double> values;
  for (int k = 0; k < kMaxClasses; ++k) values.insert(values.end(), {20.0 * k, 20.0 * k + 1});
  Image image = image_of(values, GENERATE(Storage::codes, Storage::floats));
  segment_on(*open_cpu(), image, {.classes = kMaxClasses});
  for (std::size_t i = 0; i < values.size(); ++i) REQUIRE(image.labels[i] == i / 2 + 1);
}

TEST_CASE("fewer distinct values than classes is an input error") {
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  const auto refusal = [&](const std::vector<double>& values) {
    Image image = image_of(values, storage);
    return refusal_of(Fault::input, [&] { statistics_in(image, 3); });
  };
  const double none = std::nan("");
  CHECK(refusal({1, 2, 1, none}).find("only 2 distinct values") != std::string::npos);
  CHECK(refusal({7, 7}).find("the same value") != std::string::npos);
  CHECK(refusal({none, none}).find("no voxel is left") != std::string::npos);
}

TEST_CASE("any small volume: labels rise with their means, and the table is their statistics") {
  std::mt19937 random(9);
  for (int trial = 0; trial < 60; ++trial) {
    const Extent extent{4 + random() % 20, 3 + random() % 6, 1 + random() % 4};
    std::vector<double> values(extent.voxels());
    std::lognormal_distribution<double> skewed(3, 0.3 + 0.03 * trial);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = i % 7 == 0 ? std::nan("") : std::min(std::round(skewed(random)), 65535.0);
    }
    Image image = image_of(extent, values, trial % 2 == 0 ? Storage::codes : Storage::floats);
    const auto classes = segment_on(*open_cpu(), image, {.classes = 2 + trial % 4}).classes;
    std::vector<std::vector<double>> members(classes.size() + 1);
    for (std::size_t i = 0; i < values.size(); ++i) {
      REQUIRE((image.labels[i] == kOutside) == std::isnan(values[i]));
      members.at(image.labels[i]).push_back(values[i]);
    }
    double darker = -1;
    for (std::size_t k = 0; k < classes.size(); ++k) {
      const std::vector<double>& own = members[k + 1];
      REQUIRE(classes[k].voxels == own.size());
      if (own.empty()) continue;
      const double mean = std::reduce(own.begin(), own.end()) / static_cast<double>(own.size());
      CHECK_THAT(classes[k].mean[0], WithinAbs(mean, 1e-8));
      CHECK(std::exchange(darker, mean) <= mean);
    }
  }
}

TEST_CASE("the field mends most of the errors that noise leaves on a phantom") {
  const Extent extent{96, 96, 48};
  const Phantom phantom = make_phantom({.extent = extent});
  const int neighbors = GENERATE(6, 18, 26);
  const Optimizer optimizer = GENERATE(from_range(kAllOptimizers));
  CAPTURE(neighbors, optimizer);
  const auto errors_after = [&](Stage stage) {
    Image image = phantom_image(extent, 3, Storage::floats);
    segment_on(*open_cpu(), image,
               {.stop_after = stage, .mrf = {.optimizer = optimizer, .neighbors = neighbors}});
    return std::transform_reduce(image.labels.begin(), image.labels.end(), phantom.truth.begin(), 0,
                                 std::plus{}, std::not_equal_to{});
  };
  CHECK(errors_after(Stage::mrf) < errors_after(Stage::em) / 3);
}

}  // namespace
}  // namespace voxseg::test
