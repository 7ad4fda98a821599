#include <cmath>
#include <random>

#include "core/fit/class_summary.hpp"
#include "tests/support/catch.hpp"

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

  const auto summaries = summarise(image, image.labels.span(), model);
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

}  // namespace
}  // namespace voxseg::test
