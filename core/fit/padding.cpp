#include "core/fit/padding.hpp"

#include <cmath>
#include <numeric>
#include <set>

#include "core/base/parallel.hpp"
#include "core/fit/quantile.hpp"

namespace voxseg {
namespace {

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

/// What some thousand voxels say of a value.
struct Fill {
  double share = 0;
  /// The other voxels' distances from it, and from their next voxels.
  std::vector<double> distances;
  std::vector<double> steps;

  template <class T>
  Fill(std::span<const T> samples, const Image& image, T constant) {
    constexpr std::size_t kVoxels = 1 << 12;
    double filled = 0;
    for (std::size_t i = 0; i < kVoxels; ++i) {
      const std::size_t voxel = (i * 0x9E3779B97F4A7C15 >> 16) % (samples.size() - 1);
      if (image.labels[voxel] == kOutside || image.labels[voxel + 1] == kOutside) continue;
      if (samples[voxel] == constant) {
        ++filled;
        continue;
      }
      distances.push_back(static_cast<double>(samples[voxel]) - constant);
      steps.push_back(std::abs(static_cast<double>(samples[voxel + 1]) - samples[voxel]));
    }
    share = filled / std::max(filled + static_cast<double>(steps.size()), 1.0);
  }
};

/// `value` is the constant in the input's units.
bool is_padding(Fill fill, double value) {
  // The corners around a scanner's circle are 21.5 %.
  constexpr double kMostCorners = 0.3;
  if (fill.share < 0.005 || fill.steps.size() < 100) return false;
  if (quantile_of(fill.distances, 0.5) < 0) {
    for (double& distance : fill.distances) distance = -distance;
  }
  // Resampling mixes a few voxels with it.
  const double gap = quantile_of(fill.distances, 0.05);
  const double noise = quantile_of(fill.steps, 0.5);
  const bool is_usual_background = value == 0 || (value >= -1024 && value <= -1000);
  const bool is_far = gap > (quantile_of(fill.distances, 0.98) - gap) / 2 && !is_usual_background;
  return noise > 0 && gap > 4 * noise && (is_far || fill.share < kMostCorners);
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

}  // namespace

std::uint64_t leave_out_padding(Image& image, bool may_be_zero) {
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < image.channels() && image.labels.size() > 1; ++i) {
    image.with_channel(i, [&](auto samples) {
      for (const auto fill : at_corners(samples, image)) {
        const double value = image.calibrations[i].value(fill);
        if ((may_be_zero || value != 0) && is_padding({samples, image, fill}, value))
          count += leave_out(samples, fill, image);
      }
    });
  }
  return count;
}

}  // namespace voxseg
