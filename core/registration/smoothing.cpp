#include "core/registration/smoothing.hpp"

#include <cmath>

#include "core/base/parallel.hpp"
#include "core/math/portable.hpp"

namespace voxseg {
namespace {

/// The Gaussian is cut off so many standard deviations away.
constexpr double kGaussianReach = 3;
/// With less of its weight, a mean would stand for another place than its own.
constexpr float kLeastWeight = 0.7F;

/// One new voxel's weights along an axis, for the old ones from `first` on.
struct AxisWeights {
  std::size_t first;
  std::vector<float> weights;
};

/// For new voxels at the indices `low`, `low + step` and so on. `sd` is in old voxels.
std::vector<AxisWeights> weights_along(std::size_t size, double low, double high, double step,
                                       double sd) {
  std::vector<AxisWeights> all(
      std::max<std::size_t>(static_cast<std::size_t>((high - low) / step) + 1, 2));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const double centre = low + step * static_cast<double>(i);
    const double first = std::ceil(centre - kGaussianReach * sd);
    const auto count = static_cast<int>(centre + kGaussianReach * sd - first) + 1;
    AxisWeights& own = all[i];
    own.first = static_cast<std::size_t>(std::max(first, 0.0));
    float total = 0;
    for (int tap = 0; tap < count; ++tap) {
      const double index = first + tap;
      const double z = (index - centre) / sd;
      const float weight = portable_exp2(static_cast<float>(-kLog2E * z * z / 2));
      total += weight;
      if (index >= 0 && index < static_cast<double>(size)) own.weights.push_back(weight);
    }
    for (float& weight : own.weights) weight /= total;
  }
  return all;
}

struct WeightedSum {
  float sum = 0;
  float weight = 0;

  void add(float factor, WeightedSum other) {
    sum += factor * other.sum;
    weight += factor * other.weight;
  }
};

/// Adds up some of the `lines`, each as long as the result.
void add_lines(const AxisWeights& taps, const WeightedSum* lines, std::span<WeightedSum> into) {
  for (std::size_t tap = 0; tap < taps.weights.size(); ++tap) {
    const WeightedSum* line = lines + (taps.first + tap) * into.size();
    for (std::size_t i = 0; i < into.size(); ++i) into[i].add(taps.weights[tap], line[i]);
  }
}

}  // namespace

Image smoothed(const Image& image, const Grid& grid, std::size_t channel, float origin,
               const Bounds& indices, Smoothing smoothing) {
  const Extent from = grid.extent;
  Image copy{grid, {}, {Calibration{}}, {}};
  std::array<std::vector<AxisWeights>, 3> taps;
  Vector3 first{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t size = from.axes()[axis];
    const auto within = [&](double index) {
      return std::clamp(std::rint(index), 0.0, static_cast<double>(size - 1));
    };
    const double step = std::max(smoothing.spacing / grid.spacing()[axis], 1.0);
    first[axis] = within(indices.low[axis]);
    taps[axis] = weights_along(size, first[axis], within(indices.high[axis]), step,
                               smoothing.sd / grid.spacing()[axis]);
    copy.grid.steps[axis] = step * grid.steps[axis];
  }
  copy.grid.origin = grid.position(first);
  const Extent to = copy.grid.extent = {taps[0].size(), taps[1].size(), taps[2].size()};
  const std::size_t plane = to.x * to.y;

  const float zero = image.calibrations[channel].exact_zero();
  std::vector<WeightedSum> slices(plane * from.z);
  image.with_channel(channel, [&](auto samples) {
    for_pieces(from.z, 1, [&](Range z) {
      std::vector<WeightedSum> given(from.x);
      std::vector<WeightedSum> rows(to.x * from.y);
      for (std::size_t y = 0; y < from.y; ++y) {
        for (std::size_t x = 0; x < from.x; ++x) {
          const std::size_t voxel = (z.begin * from.y + y) * from.x + x;
          const float sample = samples[voxel];
          const bool has_data = image.labels[voxel] != kOutside && sample != zero;
          given[x] = has_data ? WeightedSum{sample - origin, 1} : WeightedSum{};
        }
        for (std::size_t x = 0; x < to.x; ++x)
          add_lines(taps[0][x], given.data(), {&rows[y * to.x + x], 1});
      }
      for (std::size_t y = 0; y < to.y; ++y)
        add_lines(taps[1][y], rows.data(), {&slices[z.begin * plane + y * to.x], to.x});
    });
  });

  Buffer<float> values(to.voxels());
  copy.labels = Buffer<Label>(to.voxels());
  for_pieces(to.z, 1, [&](Range z) {
    std::vector<WeightedSum> sums(plane);
    add_lines(taps[2][z.begin], slices.data(), sums);
    for (std::size_t i = 0; i < plane; ++i) {
      const bool has_data = sums[i].weight >= kLeastWeight;
      values[z.begin * plane + i] = has_data ? sums[i].sum / sums[i].weight : NAN;
      copy.labels[z.begin * plane + i] = has_data ? 1 : kOutside;
    }
  });
  copy.samples = std::move(values);
  return copy;
}

}  // namespace voxseg
