#include "core/fit/head/overview.hpp"

#include <algorithm>
#include <cmath>

#include "core/fit/head/binning.hpp"
#include "core/fit/quantile.hpp"
#include "core/ops/anatomy/anatomy.hpp"

namespace voxseg {
namespace {

/// Every so many voxels of a grid.
struct Subgrid {
  explicit Subgrid(const Grid& grid) {
    constexpr double kMostPoints = 400'000;
    const auto sizes = grid.extent.axes();
    for (double mm = 4;
         mm == 4 || static_cast<double>(counts[0] * counts[1] * counts[2]) > kMostPoints;
         mm *= 1.1) {
      for (std::size_t i = 0; i < 3; ++i) {
        strides[i] = static_cast<std::size_t>(
            std::clamp(mm / grid.spacing()[i] + 0.45, 1.0, static_cast<double>(sizes[i])));
        counts[i] = divide_up(sizes[i], strides[i]);
        first[i] = (sizes[i] - 1) % strides[i] / 2;
      }
    }
    lattice = Lattice3::of(counts, Vector3{}, 1);
  }

  [[nodiscard]] Vector3 indices(const Vector3& steps) const {
    Vector3 all{};
    for (std::size_t i = 0; i < 3; ++i)
      all[i] = static_cast<double>(first[i]) + steps[i] * static_cast<double>(strides[i]);
    return all;
  }
  [[nodiscard]] Vector3 steps(std::size_t node) const {
    const Float3 own = Float3::at(lattice.site_of(node));
    return {own.x, own.y, own.z};
  }

  /// For each node, the sum over those within `reach` along every axis.
  [[nodiscard]] std::vector<std::uint16_t> box_sums(std::vector<std::uint16_t> values,
                                                    std::size_t reach) const {
    std::size_t stride = 1;
    for (const std::size_t size : counts) {
      std::vector<std::uint16_t> sums = values;
      for (std::size_t start = 0; start < values.size(); start += stride * size) {
        for (std::size_t away = stride; away <= reach * stride; away += stride) {
          for (std::size_t i = start; i + away < start + stride * size; ++i)
            sums[i] += values[i + away];
          for (std::size_t i = start; i + away < start + stride * size; ++i)
            sums[i + away] += values[i];
        }
      }
      values = std::move(sums);
      stride *= size;
    }
    return values;
  }

  std::array<std::size_t, 3> first{};
  std::array<std::size_t, 3> strides{};
  std::array<std::size_t, 3> counts{};
  Lattice3 lattice{};
};

VoxelList voxels_of(const Subgrid& subgrid, const Extent& extent) {
  VoxelList voxels;
  const auto at = [&](std::size_t axis, std::size_t i) {
    return subgrid.first[axis] + i * subgrid.strides[axis];
  };
  for (std::size_t z = 0; z < subgrid.counts[2]; ++z) {
    for (std::size_t y = 0; y < subgrid.counts[1]; ++y) {
      for (std::size_t x = 0; x < subgrid.counts[0]; ++x)
        voxels.push_back((at(2, z) * extent.y + at(1, y)) * extent.x + at(0, x));
    }
  }
  return voxels;
}

/// In steps of the subgrid.
Bounds seen_part(const Subgrid& subgrid, const Glances& glances) {
  std::array<std::vector<std::size_t>, 3> counts;
  for (std::size_t axis = 0; axis < 3; ++axis) counts[axis].resize(subgrid.counts[axis]);
  for (std::size_t i = 0; i < glances.size(); ++i) {
    if (glances.is_blank(i)) continue;
    const Site site = subgrid.lattice.site_of(i);
    ++counts[0][site.x];
    ++counts[1][site.y];
    ++counts[2][site.z];
  }
  return between_cuts(counts);
}

Bounds in_indices(const Bounds& steps, const Subgrid& subgrid, const Extent& extent) {
  Bounds all{subgrid.indices(steps.low), subgrid.indices(steps.high)};
  for (std::size_t i = 0; i < 3; ++i) {
    if (steps.low[i] == 0) all.low[i] = 0;
    if (steps.high[i] == static_cast<double>(subgrid.counts[i] - 1))
      all.high[i] = static_cast<double>(extent.axes()[i] - 1);
  }
  return all;
}

bool is_featureless(const Subgrid& subgrid, const Glances& glances,
                    std::span<const std::uint16_t> is_solid, float range) {
  std::vector<float> changes;
  std::vector<float> deviations;
  for (std::size_t i = 0; i + 1 < glances.size(); ++i) {
    if (is_solid[i] == 0 || is_solid[i + 1] == 0 || (i + 1) % subgrid.counts[0] == 0) continue;
    changes.push_back(std::abs(glances.means[i + 1] - glances.means[i]));
    deviations.push_back(glances.deviations[i]);
  }
  if (changes.empty()) return true;
  // Noise alone gives a half.
  return quantile_of(changes, 0.5) < 0.7F * quantile_of(deviations, 0.5) + 0.005F * range;
}

/// The shoulders below this would outweigh the head.
double lowest_of_head(std::span<const Vector3> solid) {
  constexpr double kCrownRadii = 3.8;
  constexpr double kLeastMm = 170;
  const Crown crown = crown_of(solid, {});
  return crown.top[2] - std::max(kCrownRadii * crown.radius, kLeastMm);
}

}  // namespace

Crown crown_of(std::span<const Vector3> places, const Affine& turn) {
  constexpr double kDepthMm = 60;
  constexpr std::size_t kMostPlaces = 4000;
  std::vector<Vector3> turned;
  for (std::size_t i = 0; i < places.size(); i += divide_up(places.size(), kMostPlaces) | 1)
    turned.push_back(turn(places[i]));
  std::vector<double> heights(turned.size());
  std::ranges::transform(turned, heights.begin(), [](const Vector3& place) { return place[2]; });
  const auto nearly_highest = heights.begin() + std::ssize(heights) / 200;
  std::ranges::nth_element(heights, nearly_highest, std::greater());
  const double top = *nearly_highest;
  std::erase_if(turned, [&](const Vector3& place) { return place[2] < top - kDepthMm; });
  const auto count = static_cast<double>(turned.size());
  Vector3 centre{};
  for (const Vector3& place : turned) centre = centre + 1 / count * place;
  double squares = 0;
  for (const Vector3& place : turned) {
    const Vector3 away = place - centre;
    squares += away[0] * away[0] + away[1] * away[1];
  }
  return {{centre[0], centre[1], top}, std::sqrt(squares / count)};
}

Bounds between_cuts(const std::array<std::vector<std::size_t>, 3>& counts) {
  constexpr double kCutShare = 0.25;
  Bounds planes{{}, {}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::vector<std::size_t>& own = counts[axis];
    const double least = kCutShare * static_cast<double>(std::ranges::max(own));
    const auto blank_before = [&](auto begin, auto end) {
      const auto first = std::find_if(begin, end, [](std::size_t count) { return count > 0; });
      return first != end && static_cast<double>(*first) > least
                 ? static_cast<double>(first - begin)
                 : 0;
    };
    planes.low[axis] = blank_before(own.begin(), own.end());
    planes.high[axis] =
        static_cast<double>(own.size() - 1) - blank_before(own.rbegin(), own.rend());
  }
  return planes;
}

Overview look_over(const Scan& scan, const Volume<Label>& ignored) {
  // As parts of the brightest tissues. Rician noise deviates by 0.4 of its mean.
  constexpr float kDark = 0.05F;
  constexpr float kRough = 0.22F;
  constexpr unsigned kDepth = 4;
  constexpr std::size_t kMarginNodes = 4;
  const Subgrid subgrid(scan.grid);
  const VoxelList voxels = voxels_of(subgrid, scan.grid.extent);
  const Glances glances = glance_at(scan, voxels, Neighbours::any);
  const std::vector<std::uint8_t> marks = bytes_at(scan, ignored, voxels);
  const auto is_ignored = [&](std::size_t i) { return !marks.empty() && marks[i] != kOutside; };
  std::vector<float> values;
  for (std::size_t i = 0; i < glances.size(); ++i) {
    if (!glances.is_blank(i) && !is_ignored(i)) values.push_back(glances.means[i]);
  }
  Overview overview;
  if (values.empty()) return overview;
  const float low = std::min(quantile_of(values, 0.01), 0.0F);
  const float range = quantile_of(values, 0.98) - low;
  overview.dark = low + kDark * range;

  std::vector<std::uint32_t> bright;
  std::vector<std::uint16_t> is_solid(glances.size());
  for (std::uint32_t i = 0; i < glances.size(); ++i) {
    if (glances.is_blank(i) || is_ignored(i) || glances.means[i] <= overview.dark) continue;
    is_solid[i] = glances.deviations[i] < kRough * (glances.means[i] - low) ? 1 : 0;
  }
  const std::vector<std::uint16_t> support = subgrid.box_sums(is_solid, 1);
  const std::vector<std::uint16_t> is_smooth = is_solid;
  for (std::uint32_t i = 0; i < glances.size(); ++i) {
    is_solid[i] = 2 * support[i] > kCubeVoxels ? 1 : 0;
    if (is_solid[i] == 0) continue;
    overview.solid.push_back(scan.grid.position(subgrid.indices(subgrid.steps(i))));
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const auto step = static_cast<std::size_t>(subgrid.steps(i)[axis]);
      overview.is_cut |= step == 0 || step + 1 == subgrid.counts[axis];
    }
    if (is_smooth[i] != 0) bright.push_back(i);
  }
  overview.solid_ml = static_cast<double>(overview.solid.size() * subgrid.strides[0] *
                                          subgrid.strides[1] * subgrid.strides[2]) *
                      scan.grid.voxel_volume_mm3() / 1000;
  overview.is_featureless = is_featureless(subgrid, glances, is_solid, range);

  if (overview.solid.empty()) return overview;

  const double lowest = lowest_of_head(overview.solid);
  const Bounds seen = seen_part(subgrid, glances);
  overview.seen = in_indices(seen, subgrid, scan.grid.extent);
  const Binning binning(glances.means, glances.size(), bright, kDepth);
  // Two more: for what is dark, and for noise that is not, as in an MP2RAGE.
  overview.points.bin_count = binning.bins() + 2;
  const std::vector<std::uint16_t> nearness = subgrid.box_sums(is_solid, kMarginNodes);
  for (std::size_t i = 0; i < glances.size(); ++i) {
    if (nearness[i] == 0 || is_ignored(i)) continue;
    const Vector3 steps = subgrid.steps(i);
    const Vector3 place = scan.grid.position(subgrid.indices(steps));
    if (!seen.holds(steps) || place[2] < lowest) continue;
    const bool is_dark = glances.is_blank(i) || glances.means[i] <= overview.dark;
    const bool is_noise = is_smooth[i] == 0 && 4 * support[i] < kCubeVoxels;
    overview.points.places.push_back(Float3::of(place));
    overview.points.bins.push_back(static_cast<std::uint8_t>(
        is_dark ? binning.bins()
                : (is_noise ? binning.bins() + 1 : binning.bin(glances.means, glances.size(), i))));
  }
  return overview;
}

}  // namespace voxseg
