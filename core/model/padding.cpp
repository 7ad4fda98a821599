#include "core/model/padding.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "core/base/parallel.hpp"
#include "core/base/statistics.hpp"

namespace voxseg {
namespace {

/// Chosen on CTs and on phantoms with fills.
struct PaddingParameters {
  std::size_t sample_voxels = 1 << 12;
  /// Padding has at least this proportion of the voxels, and leaves so many of the sample.
  double least_proportion = 0.005;
  std::size_t least_others = 100;
  /// The other values run between these quantiles, as resampling mixes a few with the padding.
  double nearest_quantile = 0.05;
  double furthest_quantile = 0.98;
  /// The gap to them is at least so many median steps between neighbours.
  double least_gap_steps = 4;
  /// Unless the gap is half their range, padding has less than this proportion of the voxels. The
  /// corners around a scanner's circle have 0.215.
  double most_corners = 0.3;
  /// The values with which scanners store air, in Hounsfield units.
  double lowest_air = -1024;
  double highest_air = -1000;
};
constexpr PaddingParameters kPadding;

template <class T>
std::set<T> at_corners(std::span<const T> samples, const Image& image) {
  const Extent extent = image.grid.extent;
  std::set<T> found;
  for (const std::size_t z : {std::size_t{0}, extent.z - 1}) {
    for (const std::size_t y : {std::size_t{0}, extent.y - 1}) {
      for (const std::size_t x : {std::size_t{0}, extent.x - 1}) {
        const std::size_t voxel = (z * extent.y + y) * extent.x + x;
        if (image.labels[voxel] != kOutside) found.insert(samples[voxel]);
      }
    }
  }
  return found;
}

/// What a sample of the voxels says of a constant.
struct Fill {
  double proportion = 0;
  /// The other voxels' distances from it, and from their next voxels.
  std::vector<double> distances;
  std::vector<double> steps;

  template <class T>
  Fill(std::span<const T> samples, const Image& image, T constant) {
    double filled = 0;
    for (std::size_t i = 0; i < kPadding.sample_voxels; ++i) {
      const std::size_t voxel = (i * 0x9E3779B97F4A7C15 >> 16) % (samples.size() - 1);
      if (image.labels[voxel] == kOutside || image.labels[voxel + 1] == kOutside) continue;
      if (samples[voxel] == constant) {
        ++filled;
        continue;
      }
      distances.push_back(static_cast<double>(samples[voxel]) - constant);
      steps.push_back(std::abs(static_cast<double>(samples[voxel + 1]) - samples[voxel]));
    }
    proportion = filled / std::max(filled + static_cast<double>(steps.size()), 1.0);
  }
};

/// `value` is the constant in the input's units.
bool is_padding(Fill fill, double value) {
  if (fill.proportion < kPadding.least_proportion || fill.steps.size() < kPadding.least_others)
    return false;
  if (quantile_of(fill.distances, 0.5) < 0) {
    for (double& distance : fill.distances) distance = -distance;
  }
  const double gap = quantile_of(fill.distances, kPadding.nearest_quantile);
  const double noise = quantile_of(fill.steps, 0.5);
  const bool is_usual_background =
      value == 0 || (value >= kPadding.lowest_air && value <= kPadding.highest_air);
  const bool is_far = gap > (quantile_of(fill.distances, kPadding.furthest_quantile) - gap) / 2 &&
                      !is_usual_background;
  return noise > 0 && gap > kPadding.least_gap_steps * noise &&
         (is_far || fill.proportion < kPadding.most_corners);
}

template <class T>
std::uint64_t leave_out(std::span<const T> samples, T fill, Image& image) {
  const auto counts = map_pieces(samples.size(), kVoxelsPerPiece, [&](Range piece) {
    const T* __restrict own = samples.data();
    Label* __restrict labels = image.labels.data();
    std::uint32_t count = 0;
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      const Label label = labels[i];
      count += (own[i] == fill) & (label != kOutside);
      labels[i] = own[i] == fill ? kOutside : label;
    }
    return count;
  });
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// Calls `visit(samples, the sample that pads them)` for each padding of a channel.
template <class Visit>
void for_paddings(const Image& image, std::size_t channel, bool may_be_zero, const Visit& visit) {
  if (image.labels.size() <= 1) return;
  image.with_channel(channel, [&](auto samples) {
    for (const auto fill : at_corners(samples, image)) {
      const double value = image.calibrations[channel].value(fill);
      if ((may_be_zero || value != 0) && is_padding({samples, image, fill}, value))
        visit(samples, fill);
    }
  });
}

}  // namespace

std::uint64_t leave_out_padding(Image& image, bool may_be_zero) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < image.channels(); ++i) {
    for_paddings(image, i, may_be_zero,
                 [&](auto samples, auto fill) { count += leave_out(samples, fill, image); });
  }
  return count;
}

std::vector<double> padding_values(const Image& image) {
  std::vector<double> values;
  for_paddings(image, 0, false, [&](auto /*samples*/, auto fill) {
    values.push_back(image.calibrations.front().value(fill));
  });
  return values;
}

}  // namespace voxseg
