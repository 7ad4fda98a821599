#include "core/io/mask_values.hpp"

#include <cmath>
#include <set>

#include "core/base/parallel.hpp"

namespace voxseg::io {
namespace {

/// Some thousand of those that are inside, and over half.
std::vector<double> high_values(const Image& image) {
  // Odd, so that it does not keep to one column.
  const std::size_t stride = image.labels.size() >> 16 | 1;
  std::vector<double> values;
  image.with_channel(0, [&](auto samples) {
    for (std::size_t i = 0; i < samples.size(); i += stride) {
      if (image.labels[i] == kOutside) continue;
      if (const double value = image.calibrations[0].value(samples[i]); value > 0.5)
        values.push_back(value);
    }
  });
  return values;
}

/// The value that stands for "surely inside". Nothing if the mask is not soft.
std::optional<double> full_value(const LoadedImage& mask) {
  // What a spline may overshoot by.
  constexpr double kSlack = 1.35;
  const Calibration calibration = mask.image.calibrations.front();
  const bool is_whole = calibration.is_whole && calibration.scale >= 1;
  if (mask.lowest == mask.highest || mask.highest <= 0.5 ||
      mask.lowest < (1 - kSlack) * mask.highest)
    return std::nullopt;
  if (mask.highest < kSlack) return is_whole ? std::nullopt : std::optional(1.0);
  const std::vector<double> values = high_values(mask.image);
  const auto count = [&](const auto& test) { return std::ranges::count_if(values, test); };
  // A label map has few values, and a scan has no plateau at its top.
  for (const double full : {100.0, 255.0}) {
    const auto on_top = count([&](double value) { return std::abs(value - full) < 0.02 * full; });
    if (mask.highest < kSlack * full &&
        2 * on_top > count([&](double value) { return value > full / 2; }) &&
        std::set(values.begin(), values.end()).size() > 16)
      return full;
  }
  // A label map that has been interpolated.
  const auto whole = count([](double value) { return std::abs(value - std::rint(value)) < 0.1; });
  return !is_whole && 5 * whole > 2 * std::ssize(values) ? std::optional(1.0) : std::nullopt;
}

}  // namespace

Buffer<Label> inside_of_mask(LoadedImage mask) {
  Image& image = mask.image;
  const bool has_values = image.channels() == 1 && !std::isnan(mask.highest);
  if (const std::optional<double> full = has_values ? full_value(mask) : std::nullopt) {
    const double half = image.calibrations.front().sample(*full / 2);
    image.with_channel(0, [&](auto samples) {
      for_pieces(samples.size(), kVoxelsPerPiece, [&, labels = image.labels.data()](Range piece) {
        for (std::size_t i = piece.begin; i < piece.end; ++i)
          labels[i] = samples[i] > half ? labels[i] : kOutside;
      });
    });
  }
  return std::move(image.labels);
}

}  // namespace voxseg::io
