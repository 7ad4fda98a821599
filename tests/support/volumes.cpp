#include "tests/support/volumes.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/algo/anneal.hpp"
#include "core/phantom.hpp"

namespace voxseg::test {

Image image_of(const Extent& extent, std::span<const double> values, Storage storage) {
  Image image{Grid{extent}, {}, {}, Buffer<Label>(values.size())};
  std::transform(values.begin(), values.end(), image.labels.begin(),
                 [](double value) { return std::isnan(value) ? kOutside : Label{1}; });
  if (storage == Storage::floats) {
    Buffer<float> floats(values.size());
    std::transform(values.begin(), values.end(), floats.begin(),
                   [](double value) { return static_cast<float>(value); });
    image.samples = std::move(floats);
  } else {
    Buffer<std::uint16_t> codes(values.size());
    std::transform(values.begin(), values.end(), codes.begin(), [](double value) {
      return static_cast<std::uint16_t>(std::isnan(value) ? 0 : std::lround(value));
    });
    image.samples = std::move(codes);
  }
  return image;
}

Image image_of(std::span<const double> values, Storage storage) {
  return image_of({values.size(), 1, 1}, values, storage);
}

Trial make_trial(const Extent& extent, int classes, Storage storage, int neighbors, unsigned seed) {
  std::mt19937_64 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution<double>(low, high)(random);
  };
  const double low = 1000;
  const double high = low + 30.0 * classes;
  std::vector<double> values(extent.voxels());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const bool outside = i / 1100 % 7 == 3 || (i > 0 && between(0, 1) < 0.1);
    values[i] = outside ? std::nan("") : between(low - 3, high + 3);
  }
  Trial trial{image_of(extent, values, storage),
              {static_cast<float>(low), static_cast<float>(high)},
              {},
              {}};
  // Neighbours often agree, as in a real field, even with many classes.
  for (Label& label : trial.image.labels) {
    const double most = between(0, 1) < 0.5 ? 2 : classes;
    if (label != kOutside) label = static_cast<Label>(classes - static_cast<int>(between(0, most)));
  }
  for (int k = 0; k < classes; ++k) {
    trial.terms.push_back({static_cast<float>(low + 30 * k + between(5, 25)),
                           static_cast<float>(between(0.5, 2) / (15 + classes * 5)),
                           static_cast<float>(between(-0.5, 0.5))});
  }
  for (std::size_t axis = 0; axis < 3; ++axis) trial.image.grid.steps[axis][axis] = between(0.5, 2);
  trial.rule = first_sweep_rule(
      trial.image.grid,
      {.neighbors = neighbors, .beta = 0.7, .t0 = between(0.3, 2), .seed = random()});
  return trial;
}

std::vector<Extent> awkward_extents() {
  return {{1, 1, 1},   {1, 1, 50},  {1, 9, 4},   {2, 2, 2},   {16, 3, 3},
          {17, 5, 4},  {47, 6, 1},  {64, 1, 7},  {181, 4, 5}, {256, 3, 2},
          {511, 3, 3}, {512, 4, 3}, {513, 2, 3}, {1100, 3, 3}};
}

Image phantom_image(const Extent& extent, int classes, Storage storage) {
  const Phantom phantom = make_phantom({.extent = extent, .classes = classes});
  std::vector<double> values(phantom.intensities.begin(), phantom.intensities.end());
  for (double& value : values) value += 1000;
  return image_of(extent, values, storage);
}

Segmentation segment_on(Device& device, Image& image, const SegmentOptions& options) {
  return segment(image, survey_image(image, options.classes), options, device);
}

}  // namespace voxseg::test
