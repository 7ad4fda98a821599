#include <cmath>
#include <random>

#include "core/measure/class_summary.hpp"
#include "core/ops/mask/mask.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("a class's summary is the mean and the sd of its voxels, over all 16 bits") {
  const std::size_t classes = GENERATE(1, 3, 8, 9);
  const Extent extent{211, 97, 5};
  Image image{Grid{extent},
              Buffer<std::uint16_t>(extent.voxels()),
              {{.is_whole = true}},
              Buffer<Label>(extent.voxels())};
  auto& codes = std::get<Buffer<std::uint16_t>>(image.samples);
  std::mt19937 random(1);
  std::vector<std::vector<double>> members(classes + 1);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    // The first half is the largest sum that a class can have.
    const bool is_extreme = i < codes.size() / 2;
    codes[i] = static_cast<std::uint16_t>(is_extreme ? 65535 : random());
    image.labels[i] = static_cast<Label>(is_extreme ? 1 : random() % (classes + 1));
    members[image.labels[i]].push_back(codes[i]);
  }
  Model model;
  for (std::size_t k = 0; k < classes; ++k)
    model.classes.push_back(
        {static_cast<int>(k + 1), 1, {20000.5 * static_cast<double>(k) - 9}, {1}});

  Queue host;
  const Scan scan = upload(host, image);
  const auto summaries = summarise(scan, scan.labels, model);
  for (std::size_t k = 0; k < classes; ++k) {
    const auto count = static_cast<double>(members[k + 1].size());
    double mean = 0;
    double variance = 0;
    for (const double code : members[k + 1]) mean += code / count;
    for (const double code : members[k + 1]) variance += (code - mean) * (code - mean) / count;
    CHECK(summaries[k].voxels == members[k + 1].size());
    CHECK(std::abs(summaries[k].mean[0] - mean) < 1e-5);
    CHECK(std::abs(summaries[k].sd[0] - std::sqrt(variance)) < 1e-5);
  }
}

TEST_CASE("so it is for floats, however little the model says of them") {
  const double centre = GENERATE(0.0, -3e4, 1e20);
  const double spread = GENERATE(0.0, 1e-25, 1.0, 1e25);
  const double model_sd = GENERATE(1e-30, 1.0, 1e30);
  const double stray = GENERATE(0.0, 3e38);
  CAPTURE(centre, spread, model_sd, stray);
  std::mt19937 random(2);
  std::vector<double> values(9000);
  for (double& value : values)
    value = static_cast<float>(centre + spread * std::normal_distribution<double>()(random));
  values.back() = static_cast<float>(centre + stray);
  Image image = image_of(values, Storage::floats);
  image.labels[values.size() - 1] = 2;
  values.pop_back();
  long double mean = 0;
  long double squares = 0;
  for (const double value : values) mean += value - centre;
  mean = centre + mean / values.size();
  for (const double value : values) squares += (value - mean) * (value - mean);
  const auto sd = static_cast<double>(std::sqrt(squares / values.size()));

  Queue host;
  const Scan scan = upload(host, image);
  const Gaussian near{1, 1, {static_cast<float>(centre)}, {model_sd * model_sd}};
  const auto summaries = summarise(scan, scan.labels, {false, {near, near}});
  CHECK(std::abs(summaries[0].mean[0] - mean) <= 1e-9 * sd + 1e-15 * std::abs(centre));
  CHECK(std::abs(summaries[0].sd[0] - sd) <= 1e-9 * sd + 1e-15 * std::abs(centre));
  CHECK(summaries[1].voxels == 1);
  CHECK(static_cast<float>(summaries[1].mean[0]) == static_cast<float>(centre + stray));
}

}  // namespace
}  // namespace voxseg::test
