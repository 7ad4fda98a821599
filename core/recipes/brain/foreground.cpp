#include "core/recipes/brain/foreground.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/base/statistics.hpp"
#include "core/model/binning.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md, and on phantoms.
struct ForegroundParameters {
  double spacing_mm = 4;
  double most_nodes = 400'000;
  /// The range of the values runs between these quantiles. Below this proportion of it is air.
  double low_quantile = 0.01;
  double high_quantile = 0.98;
  float dark = 0.05F;
  /// A node is noise if its mean absolute deviation exceeds this proportion of its local mean. In
  /// air the magnitudes are Rayleigh distributed, for which that proportion is 0.42.
  float most_relative_deviation = 0.22F;
  /// The scan is noisy if its bright nodes, those above this quantile, have over half of that
  /// proportion. Then a node is also tissue if its mean is this many times their median deviation,
  /// which air's is 1.7 times, and if its own deviation is under so many times that.
  double bright_quantile = 0.85;
  float least_signal = 2.4F;
  float most_deviation = 1.8F;
  /// A node of noise still counts as tissue if this proportion of the 27 around it do.
  double least_support = 0.25;
  /// The foreground has 2^this bins, and its samples reach so many nodes beyond it.
  unsigned depth = 4;
  std::size_t margin_nodes = 4;

  /// A scan is featureless if the median difference between neighbouring nodes is under `factor`
  /// times the median local deviation plus `floor` times the range. For pure noise that ratio is
  /// about 0.5.
  float featureless_factor = 0.7F;
  float featureless_floor = 0.005F;

  /// The calvaria's depth, and the most positions that it is found from. One in `above_vertex` may
  /// lie above its top.
  double calvaria_mm = 60;
  std::size_t calvaria_positions = 4000;
  std::size_t above_vertex = 200;
  /// The head ends so many of its radii below the vertex, and at least so many mm. The shoulders
  /// would outweigh it.
  double head_radii = 3.8;
  double least_head_mm = 170;
  /// A first plane with this proportion of the fullest one's voxels shows a truncation.
  double cut_proportion = 0.25;
};
constexpr ForegroundParameters kForeground;

/// For each axis, the nodes that pass the test in each plane across it.
template <class Test>
std::array<std::vector<std::size_t>, 3> plane_counts(const Subgrid& subgrid, const Test& test) {
  std::array<std::vector<std::size_t>, 3> counts;
  for (std::size_t axis = 0; axis < 3; ++axis) counts[axis].resize(subgrid.counts()[axis]);
  std::vector<std::uint32_t> across(counts[0].size());
  std::size_t first = 0;
  for (std::size_t& in_slice : counts[2]) {
    for (std::size_t& in_plane : counts[1]) {
      std::uint32_t in_row = 0;
      for (std::size_t x = 0; x < across.size(); ++x) {
        const std::uint32_t own = test(first + x) ? 1 : 0;
        across[x] += own;
        in_row += own;
      }
      in_plane += in_row;
      in_slice += in_row;
      first += across.size();
    }
  }
  std::ranges::copy(across, counts[0].begin());
  return counts;
}

bool is_any_on_face(const Subgrid& subgrid, std::span<const std::uint16_t> is_foreground) {
  return std::ranges::any_of(
      plane_counts(subgrid, [&](std::size_t i) { return is_foreground[i] != 0; }),
      [](const auto& counts) { return counts.front() + counts.back() > 0; });
}

bool is_featureless(const Subgrid& subgrid, const LocalMeans& local,
                    std::span<const std::uint16_t> is_foreground, float range) {
  const auto width = static_cast<std::uint32_t>(subgrid.counts()[0]);
  const std::vector<std::uint32_t> pairs = items_where(local.size() - 1, [&](std::size_t i) {
    return is_foreground[i] != 0 && is_foreground[i + 1] != 0 &&
           static_cast<std::uint32_t>(i + 1) % width != 0;
  });
  if (pairs.empty()) return true;
  float change = 0;
  float deviation = 0;
  side_by_side({[&] {
                  change = median_of(map_items(pairs.size(), [&](std::size_t i) {
                    return std::abs(local.means[pairs[i] + 1] - local.means[pairs[i]]);
                  }));
                },
                [&] { deviation = median_of(items_at(local.deviations, pairs)); }});
  return change <
         kForeground.featureless_factor * deviation + kForeground.featureless_floor * range;
}

/// The median local deviation of the bright nodes, if it shows the scan to be noisy. Their means
/// are at least `bright`.
std::optional<float> strong_noise(const LocalMeans& local, float bright, float low) {
  const float deviation = median_of(values_where(
      local.size(), [&](std::size_t i) { return local.means[i] >= bright && !local.is_blank(i); },
      [&](std::size_t i) { return local.deviations[i]; }));
  if (2 * deviation <= kForeground.most_relative_deviation * (bright - low)) return std::nullopt;
  return deviation;
}

/// The samples at the nodes within `steps` that are `wanted(node)` and not below the height `neck`.
template <class Wanted, class Bin>
ScatteredSamples samples_above(const Subgrid& subgrid, const Bounds& steps, double neck,
                               const Wanted& wanted, const Bin& bin_of) {
  const std::size_t width = subgrid.counts()[0];
  const std::size_t height = subgrid.counts()[1];
  std::vector<std::vector<Float3>> positions(subgrid.counts()[2]);
  std::vector<std::vector<std::uint8_t>> bins(positions.size());
  for_pieces(positions.size(), 1, [&](Range slice) {
    const std::size_t z = slice.begin;
    std::vector<Float3> own_positions;
    std::vector<std::uint8_t> own_bins;
    own_positions.reserve(width * height);
    for (std::size_t y = 0, node = z * width * height; y < height; ++y) {
      for (std::size_t x = 0; x < width; ++x, ++node) {
        const Vector3 at{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)};
        if (!wanted(node) || !steps.holds(at)) continue;
        const Vector3 position = subgrid.position(at);
        if (position[2] < neck) continue;
        own_positions.push_back(Float3::of(position));
        own_bins.push_back(static_cast<std::uint8_t>(bin_of(node)));
      }
    }
    positions[z] = std::move(own_positions);
    bins[z] = std::move(own_bins);
  });
  return {joined(positions), joined(bins), 0};
}

/// Whether a node's mean stands out from its deviation, or from the scan's strong noise.
bool is_signal(float mean, float deviation, std::optional<float> noise) {
  return deviation < kForeground.most_relative_deviation * mean ||
         (noise && mean > kForeground.least_signal * *noise &&
          deviation < kForeground.most_deviation * *noise);
}

/// It is odd, and so less likely to keep step with the rows.
std::size_t calvaria_stride(std::size_t positions) {
  return divide_up(positions, kForeground.calvaria_positions) | 1;
}

/// As many as a calvaria is found from.
std::vector<Vector3> some_positions(const Subgrid& subgrid, std::span<const std::uint32_t> nodes) {
  std::vector<Vector3> positions;
  for (std::size_t i = 0; i < nodes.size(); i += calvaria_stride(nodes.size()))
    positions.push_back(subgrid.position(nodes[i]));
  return positions;
}

double height_of_neck(std::span<const Vector3> positions) {
  const Calvaria calvaria = calvaria_of(positions, {});
  return calvaria.vertex[2] -
         std::max(kForeground.head_radii * calvaria.radius, kForeground.least_head_mm);
}

}  // namespace

Calvaria calvaria_of(std::span<const Vector3> positions, const Affine& rotation) {
  const std::size_t stride = calvaria_stride(positions.size());
  std::vector<double> heights(divide_up(positions.size(), stride));
  for (std::size_t i = 0; i < heights.size(); ++i)
    heights[i] = dot(rotation.rows[2], positions[i * stride]);
  const double top =
      order_statistic(heights, heights.size() - 1 - heights.size() / kForeground.above_vertex);
  std::vector<Vector3> rotated;
  for (std::size_t i = 0; i < heights.size(); ++i) {
    if (heights[i] >= top - kForeground.calvaria_mm)
      rotated.push_back(rotation.linear(positions[i * stride]));
  }
  const auto count = static_cast<double>(rotated.size());
  Vector3 centre{};
  for (const Vector3& at : rotated) centre = centre + 1 / count * at;
  double squares = 0;
  for (const Vector3& at : rotated) {
    const Vector3 away = at - centre;
    squares += away[0] * away[0] + away[1] * away[1];
  }
  return {{centre[0], centre[1], top}, std::sqrt(squares / count)};
}

Bounds between_cuts(const std::array<std::vector<std::size_t>, 3>& counts) {
  Bounds planes{{}, {}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::vector<std::size_t>& own = counts[axis];
    const double least = kForeground.cut_proportion * static_cast<double>(std::ranges::max(own));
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

SubgridMeans::SubgridMeans(const Scan& scan, const Volume<Label>& ignored)
    : subgrid(scan.grid, kForeground.spacing_mm, kForeground.most_nodes) {
  const Table<const std::uint64_t> voxels = subgrid.voxels(*scan.queue);
  local = DeviceMeans(scan, voxels, Neighbours::any).read();
  if (ignored.count() > 0) marks = bytes_at(scan, ignored, scan.queue->read(voxels));
}

Foreground find_foreground(const SubgridMeans& sampled) {
  const Subgrid& subgrid = sampled.subgrid;
  const LocalMeans& local = sampled.local;
  const auto counts = [&](std::size_t i) { return !local.is_blank(i) && !sampled.is_ignored(i); };
  const std::vector<float> values =
      values_where(local.size(), counts, [&](std::size_t i) { return local.means[i]; });
  Foreground found;
  if (values.empty()) return found;
  float low = 0;
  float high = 0;
  float bright = 0;
  Bounds uncut;
  side_by_side({[&] { low = std::min(quantile_of(values, kForeground.low_quantile), 0.0F); },
                [&] { high = quantile_of(values, kForeground.high_quantile); },
                [&] { bright = quantile_of(values, kForeground.bright_quantile); },
                [&] {
                  uncut = between_cuts(
                      plane_counts(subgrid, [&](std::size_t i) { return !local.is_blank(i); }));
                }});
  const float dark = low + kForeground.dark * (high - low);

  // A node is in the foreground if most of the 27 around it are neither dark nor noise.
  const std::optional<float> noise = strong_noise(local, bright, low);
  found.is_noisy = noise.has_value();
  const auto is_candidate = map_items(local.size(), [&](std::size_t i) -> std::uint16_t {
    return counts(i) && local.means[i] > dark &&
           is_signal(local.means[i] - low, local.deviations[i], noise);
  });
  const std::vector<std::uint16_t> support = subgrid.box_sums(is_candidate, 1);
  const auto is_foreground = map_items(
      local.size(), [&](std::size_t i) -> std::uint16_t { return 2 * support[i] > kCubeVoxels; });
  const auto nodes =
      items_where(local.size(), [&](std::size_t i) { return is_foreground[i] != 0; });
  found.volume_ml = subgrid.volume(nodes.size()) / 1000;
  found.is_featureless = nodes.empty();
  if (nodes.empty()) return found;

  double neck = 0;
  std::optional<Binning> binning;
  std::vector<std::uint16_t> nearness;
  const auto is_binned = [&](std::size_t i) {
    return is_foreground[i] != 0 && is_candidate[i] != 0;
  };
  side_by_side(
      {[&] { found.is_featureless = is_featureless(subgrid, local, is_foreground, high - low); },
       [&] { found.is_cut = is_any_on_face(subgrid, is_foreground); },
       [&] { neck = height_of_neck(found.positions = some_positions(subgrid, nodes)); },
       [&] {
         binning.emplace(local.means, local.size(), items_where(local.size(), is_binned),
                         kForeground.depth);
       },
       [&] { nearness = subgrid.box_sums(is_foreground, kForeground.margin_nodes); }});
  found.valid = subgrid.in_indices(uncut);
  // Two more bins are for what is dark, and for noise that is not, as in an MP2RAGE.
  const std::size_t bins = binning.value().bins();
  const auto bin_of = [&](std::size_t i) -> std::size_t {
    if (local.is_blank(i) || local.means[i] <= dark) return bins;
    if (is_candidate[i] == 0 && support[i] < kForeground.least_support * kCubeVoxels)
      return bins + 1;
    return binning->bin(local.means, local.size(), i);
  };
  const auto is_near = [&](std::size_t i) { return nearness[i] > 0 && !sampled.is_ignored(i); };
  found.samples = samples_above(subgrid, uncut, neck, is_near, bin_of);
  found.samples.bin_count = bins + 2;
  return found;
}

}  // namespace voxseg
