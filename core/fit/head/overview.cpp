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

  [[nodiscard]] Vector3 place(const Grid& grid, std::size_t node) const {
    return grid.position(indices(steps(node)));
  }
  /// That so many nodes stand for.
  [[nodiscard]] double ml(const Grid& grid, std::size_t nodes) const {
    return static_cast<double>(nodes * strides[0] * strides[1] * strides[2]) *
           grid.voxel_volume_mm3() / 1000;
  }
  [[nodiscard]] bool is_any_on_face(std::span<const std::uint32_t> nodes) const {
    return std::ranges::any_of(nodes, [&](std::uint32_t node) {
      const Site site = lattice.site_of(node);
      return !lattice.holds(site + Site{-1, -1, -1}) || !lattice.holds(site + Site{1, 1, 1});
    });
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
  return map_items(subgrid.lattice.nodes(), [&](std::size_t node) -> std::uint64_t {
    const Site site = subgrid.lattice.site_of(node);
    const auto at = [&](std::size_t axis, std::int32_t i) {
      return subgrid.first[axis] + i * subgrid.strides[axis];
    };
    return (at(2, site.z) * extent.y + at(1, site.y)) * extent.x + at(0, site.x);
  });
}

/// In steps of the subgrid.
Bounds seen_part(const Subgrid& subgrid, const Glances& glances) {
  std::array<std::vector<std::size_t>, 3> counts;
  for (std::size_t axis = 0; axis < 3; ++axis) counts[axis].resize(subgrid.counts[axis]);
  std::size_t node = 0;
  for (std::size_t& in_slice : counts[2]) {
    for (std::size_t& in_plane : counts[1]) {
      std::size_t in_row = 0;
      for (std::size_t& across : counts[0]) {
        const std::size_t own = glances.is_blank(node++) ? 0 : 1;
        across += own;
        in_row += own;
      }
      in_plane += in_row;
      in_slice += in_row;
    }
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
  const std::vector<std::uint32_t> pairs = items_where(glances.size() - 1, [&](std::size_t i) {
    return is_solid[i] != 0 && is_solid[i + 1] != 0 && (i + 1) % subgrid.counts[0] != 0;
  });
  if (pairs.empty()) return true;
  const std::vector<float> changes = map_items(pairs.size(), [&](std::size_t i) {
    return std::abs(glances.means[pairs[i] + 1] - glances.means[pairs[i]]);
  });
  // Noise alone gives a half.
  return quantile_of(changes, 0.5) <
         0.7F * quantile_of(items_at(glances.deviations, pairs), 0.5) + 0.005F * range;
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
  const auto counts = [&](std::size_t i) { return !glances.is_blank(i) && !is_ignored(i); };
  const std::vector<float> values = items_at(glances.means, items_where(glances.size(), counts));
  Overview overview;
  if (values.empty()) return overview;
  float low = 0;
  float high = 0;
  Bounds seen;
  side_by_side({[&] { low = std::min(quantile_of(values, 0.01), 0.0F); },
                [&] { high = quantile_of(values, 0.98); },
                [&] { seen = seen_part(subgrid, glances); }});
  overview.dark = low + kDark * (high - low);

  const auto is_smooth = map_items(glances.size(), [&](std::size_t i) -> std::uint16_t {
    return counts(i) && glances.means[i] > overview.dark &&
           glances.deviations[i] < kRough * (glances.means[i] - low);
  });
  const std::vector<std::uint16_t> support = subgrid.box_sums(is_smooth, 1);
  const auto is_solid = map_items(
      glances.size(), [&](std::size_t i) -> std::uint16_t { return 2 * support[i] > kCubeVoxels; });
  const auto place_of = [&](std::size_t i) { return subgrid.place(scan.grid, i); };
  const auto solid = items_where(glances.size(), [&](std::size_t i) { return is_solid[i] != 0; });
  overview.solid = map_items(solid.size(), [&](std::size_t i) { return place_of(solid[i]); });
  overview.solid_ml = subgrid.ml(scan.grid, solid.size());
  overview.is_featureless = solid.empty();
  if (solid.empty()) return overview;

  double lowest = 0;
  std::optional<Binning> binning;
  std::vector<std::uint16_t> nearness;
  const auto is_bright = [&](std::size_t i) { return is_solid[i] != 0 && is_smooth[i] != 0; };
  side_by_side(
      {[&] { overview.is_featureless = is_featureless(subgrid, glances, is_solid, high - low); },
       [&] { overview.is_cut = subgrid.is_any_on_face(solid); },
       [&] { lowest = lowest_of_head(overview.solid); },
       [&] {
         binning.emplace(glances.means, glances.size(), items_where(glances.size(), is_bright),
                         kDepth);
       },
       [&] { nearness = subgrid.box_sums(is_solid, kMarginNodes); }});
  overview.seen = in_indices(seen, subgrid, scan.grid.extent);
  const auto near = items_where(glances.size(), [&](std::size_t i) {
    return nearness[i] > 0 && !is_ignored(i) && seen.holds(subgrid.steps(i)) &&
           place_of(i)[2] >= lowest;
  });
  // Two more: for what is dark, and for noise that is not, as in an MP2RAGE.
  const std::size_t bins = binning.value().bins();
  const auto bin_of = [&](std::size_t i) -> std::size_t {
    if (glances.is_blank(i) || glances.means[i] <= overview.dark) return bins;
    if (is_smooth[i] == 0 && 4 * support[i] < kCubeVoxels) return bins + 1;
    return binning->bin(glances.means, glances.size(), i);
  };
  overview.points = {
      map_items(near.size(), [&](std::size_t i) { return Float3::of(place_of(near[i])); }),
      map_items(near.size(),
                [&](std::size_t i) { return static_cast<std::uint8_t>(bin_of(near[i])); }),
      bins + 2};
  return overview;
}

}  // namespace voxseg
