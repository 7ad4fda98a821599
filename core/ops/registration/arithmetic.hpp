// The sums of a registration of a probabilistic atlas, or of an image, to binned samples.
// atlas_likelihood.hpp and mutual_information.hpp in core/registration have the objectives. Each
// sample's gradient times itself stands for its Hessian, which keeps the matrices positive
// semi-definite (Berndt et al. 1974).
#pragma once

#include "core/math/kd_tree.hpp"
#include "core/math/probability_cells.hpp"
#include "core/ops/node_voxels/arithmetic.hpp"

namespace voxseg {

/// Floats are summed as integers in units of 1 / this, so that their order cannot matter.
constexpr float kTallyUnit = 1 << 16;

VOXSEG_HOST_DEVICE std::int64_t tallied(float value) {
  return static_cast<std::int64_t>(value * kTallyUnit);
}

/// No entry of the cell has over half of the posterior.
constexpr std::uint8_t kNoClass = 255;

/// The E-step: adds each class's posterior in `cell` to its counter, from `first` on. Returns the
/// class of the entry that has over half of it, or kNoClass. `total` is the cell's weighted sum.
template <class Tally>
VOXSEG_HOST_DEVICE std::uint8_t tally_posteriors(const ProbabilityCells& atlas, std::uint32_t cell,
                                                 const float* likelihoods, float total,
                                                 std::uint32_t first, const Tally& tally) {
  const float scale = 1 / total;
  std::uint8_t likeliest = kNoClass;
  atlas.for_entries(cell, [&](std::uint32_t /*entry*/, unsigned k, float weight) {
    const float posterior = weight * likelihoods[k] * scale;
    tally(first + k, tallied(posterior));
    likeliest = posterior > 0.5F ? static_cast<std::uint8_t>(k) : likeliest;
  });
  return likeliest;
}

/// The base of the operations that evaluate several affine maps on the same points. An item is a
/// run of points under one map.
struct AffineSums : Tallying {
  static constexpr std::uint32_t kRunPoints = 32;
  /// Homogeneous coordinates are (x, y, z) / this, and 1. It is about the radius of an atlas, so
  /// that all twelve parameters of a step move its points by similar distances.
  static constexpr float kCoordinateUnit = 64;

  // A map's counters are the log-likelihood in bits, and then these three blocks.

  /// Entry 4 i + j sums the spatial gradient's component i times homogeneous coordinate j.
  static constexpr unsigned kGradient = 1;
  /// The Kronecker product of two lower triangles: gradient by gradient, coordinate by coordinate.
  static constexpr unsigned kHessian = kGradient + 3 * 4;
  /// A joint histogram, with a row for each bin of the points.
  static constexpr unsigned kHistograms = kHessian + 6 * 10;

  const Float3* points;
  const std::uint8_t* point_bins;
  std::uint32_t point_count;
  /// The shape of a map's histogram.
  std::uint32_t rows;
  std::uint32_t columns;
  const FloatAffine* affines;
  /// For each map, a likelihood ratio for each entry of its histogram.
  const float* likelihoods;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t runs() const {
    return (point_count + kRunPoints - 1) / kRunPoints;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t map_counters() const {
    return kHistograms + rows * columns;
  }

  VOXSEG_HOST_DEVICE static void add_point(Point<kHistograms>& sums, Float3 position,
                                           Evidence found) {
    const Point<3> gradient{{found.gradient.x, found.gradient.y, found.gradient.z}};
    const Point<4> coordinates{{position.x / kCoordinateUnit, position.y / kCoordinateUnit,
                                position.z / kCoordinateUnit, 1}};
    Point<10> products;
    VOXSEG_UNROLL
    for (unsigned j = 0; j < 4; ++j) {
      VOXSEG_UNROLL
      for (unsigned l = 0; l <= j; ++l)
        products.at[triangle(j) + l] = coordinates.at[j] * coordinates.at[l];
    }
    sums.at[0] += portable_log2(found.ratio);
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 3; ++i) {
      VOXSEG_UNROLL
      for (unsigned j = 0; j < 4; ++j)
        sums.at[kGradient + 4 * i + j] += gradient.at[i] * coordinates.at[j];
      VOXSEG_UNROLL
      for (unsigned k = 0; k <= i; ++k) {
        const float factor = gradient.at[i] * gradient.at[k];
        VOXSEG_UNROLL
        for (unsigned n = 0; n < 10; ++n)
          sums.at[kHessian + 10 * (triangle(i) + k) + n] += factor * products.at[n];
      }
    }
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t first_counter(std::uint64_t item) const {
    return static_cast<std::uint32_t>(item / runs()) * map_counters();
  }

  /// Calls `visit(position under the map, row of likelihoods, that row's first counter)` for the
  /// item's points from `begin` to `end`, as far as it has them, in their order.
  template <class Visit>
  VOXSEG_HOST_DEVICE void for_points(std::uint64_t item, std::uint32_t begin, std::uint32_t end,
                                     const Visit& visit) const {
    const auto map = static_cast<std::uint32_t>(item / runs());
    const auto first = static_cast<std::uint32_t>(item % runs()) * kRunPoints;
    const std::uint32_t histograms = first_counter(item) + kHistograms;
    for (std::uint32_t i = first + begin; i < first + end && i < point_count; ++i) {
      const std::uint32_t row = point_bins[i] * columns;
      visit(affines[map](points[i]), likelihoods + std::size_t{map} * rows * columns + row,
            histograms + row);
    }
  }

  template <class Tally>
  VOXSEG_HOST_DEVICE void tally_sums(std::uint64_t item, const Point<kHistograms>& sums,
                                     const Tally& tally) const {
    const std::uint32_t counter = first_counter(item);
    for (unsigned i = 0; i < kHistograms; ++i) tally(counter + i, tallied(sums.at[i]));
  }
};

/// Against an atlas. A histogram has a column for each class, and sums the posteriors.
struct ScoreAffines : AffineSums {
  static constexpr const char* kName = "the affine registration";

  ProbabilityCells atlas;

  [[nodiscard]] static Cost cost() { return {kRunPoints * (ProbabilityCells::kSteps + 1500), 0}; }

  /// See `for_points`.
  template <class Tally>
  VOXSEG_HOST_DEVICE void add_points(std::uint64_t item, std::uint32_t begin, std::uint32_t end,
                                     Point<kHistograms>& sums, const Tally& tally) const {
    for_points(item, begin, end, [&](Float3 position, const float* own, std::uint32_t counter) {
      const Corners corners = atlas.lattice.around(position);
      add_point(sums, position, atlas.evidence(corners, own));
      const std::uint32_t cell = corners.nearest();
      tally_posteriors(atlas, cell, own, atlas.weighted_sum(cell, own), counter, tally);
    });
  }
};

void on_cpu(const ScoreAffines& op, const Slab& slab);
void on_gpu(const ScoreAffines& op, const Slab& slab);

/// An image whose intensities are in bins, from 0 to the last one's number. NaN stands for no data.
struct BinnedImage {
  /// Its nodes are the voxels, at their indices.
  Lattice3 lattice;
  const float* values;
  /// From a position to those indices.
  FloatAffine to_indices;

  /// The value is NaN beyond the image, and beside a voxel without data.
  [[nodiscard]] VOXSEG_HOST_DEVICE Interpolated at(Float3 position) const {
    const Corners corners = lattice.around(to_indices(position));
    if (corners.is_beyond()) return {float_of(kQuietNan), {}};
    const Interpolated found = corners.interpolate(values);
    const Float3 rise = found.gradient;
    return {found.value, rise.x * to_indices.x + rise.y * to_indices.y + rise.z * to_indices.z};
  }
};

/// Against an image. A histogram has a column for each of its bins, and a point is shared between
/// the two that are nearest to its intensity there. One that meets no data adds nothing.
struct ScoreAgainstImage : AffineSums {
  static constexpr const char* kName = "aligning a channel";

  BinnedImage image;

  [[nodiscard]] static Cost cost() { return {kRunPoints * 3000, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    Point<kHistograms> sums{};
    for_points(item, 0, kRunPoints, [&](Float3 position, const float* own, std::uint32_t counter) {
      const Interpolated found = image.at(position);
      if (!(found.value >= 0)) return;
      const auto bin =
          static_cast<std::uint32_t>(at_most(found.value, static_cast<float>(columns - 2)));
      const float fraction = found.value - static_cast<float>(bin);
      const float rise = own[bin + 1] - own[bin];
      const float ratio = own[bin] + fraction * rise;
      add_point(sums, position, {ratio, rise / ratio * found.gradient});
      tally(counter + bin, tallied(1) - tallied(fraction));
      tally(counter + bin + 1, tallied(fraction));
    });
    tally_sums(item, sums, tally);
  }
};

/// The E-step at some nodes of a lattice, under a displacement. An item is such a point, and there
/// is a counter for each bin and class.
struct LatticeEStep : Tallying {
  static constexpr const char* kName = "the deformable registration";

  ProbabilityCells atlas;
  Displacement displacement;
  Lattice3 lattice;
  /// For each point.
  const std::uint32_t* nodes;
  const std::uint8_t* bins;
  /// For each bin and class.
  const float* likelihoods;
  /// For each node of the lattice: see `Evidence`.
  Float3* gradients;
  /// For each point: see `tally_posteriors`.
  std::uint8_t* likeliest;

  [[nodiscard]] static Cost cost() { return {ProbabilityCells::kSteps + 1500, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    const std::uint32_t node = nodes[item];
    if (bins[item] == kNoBin) {
      gradients[node] = {};
      likeliest[item] = kNoClass;
      return;
    }
    const std::uint32_t row = bins[item] * atlas.classes;
    const float* own = likelihoods + row;
    const Corners corners = atlas.lattice.around(displacement(lattice.node_position(node)));
    const std::uint32_t cell = corners.nearest();
    gradients[node] = atlas.evidence(corners, own).gradient;
    likeliest[item] = tally_posteriors(atlas, cell, own, atlas.weighted_sum(cell, own), row, tally);
  }
};

void on_cpu(const LatticeEStep& op, const Slab& slab);

/// Integrates a zone of an atlas over a lattice under a displacement. An item is a run of nodes.
/// The first counter takes all, and the second what a scan covers, each in units of 1 /
/// kCellWeight.
struct CountZone : Tallying {
  static constexpr const char* kName = "measuring the atlas's volume";
  static constexpr std::uint32_t kRunNodes = 8;

  ProbabilityCells atlas;
  /// For each class: 1 if it is the zone's, and else 0.
  const float* is_within;
  Displacement displacement;
  NodesInScan nodes;

  [[nodiscard]] static Cost cost() { return {kRunNodes * 2000, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    const auto first = static_cast<std::uint32_t>(item) * kRunNodes;
    float all = 0;
    float in_view = 0;
    for (std::uint32_t i = first; i < first + kRunNodes && i < nodes.lattice.nodes(); ++i) {
      const Float3 position = nodes.lattice.node_position(i);
      const float weight =
          atlas.weighted_sum(atlas.lattice.around(displacement(position)).nearest(), is_within);
      all += weight;
      in_view += nodes.covers(position) ? weight : 0;
    }
    tally(0, static_cast<std::int64_t>(all));
    tally(1, static_cast<std::int64_t>(in_view));
  }
};

/// Compares an image, at some nodes of a lattice under a displacement, with a target for each. An
/// item is such a point. Student's weight w = 1 / (1 + r^2 / freedom) of a residual r makes a step
/// of iteratively reweighted least squares. Where either is NaN, the point has no say.
struct MatchImage : OverItems {
  static constexpr const char* kName = "matching an image";

  BinnedImage image;
  Displacement displacement;
  Lattice3 lattice;
  /// For each point.
  const std::uint32_t* nodes;
  const float* targets;
  /// 1 over the noise's standard deviation.
  float scale;
  float freedom;
  /// For each point: the image there.
  float* values;
  /// For each node of the lattice: the image's gradient and the residual, each times the root of w.
  Float3* gradients;
  float* residuals;

  [[nodiscard]] static Cost cost() { return {3000, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const std::uint32_t node = nodes[item];
    const Interpolated found = image.at(displacement(lattice.node_position(node)));
    const float residual = (targets[item] - found.value) * scale;
    const bool counts = fabsf(residual) < 1e9F;
    const float root = counts ? 1 / sqrtf(1 + residual * residual / freedom) : 0;
    values[item] = found.value;
    gradients[node] = counts ? root * scale * found.gradient : Float3{};
    residuals[node] = counts ? root * residual : 0;
  }
};

}  // namespace voxseg
