// Registration of an atlas to binned samples, by Gauss-Newton steps on their log-likelihood. The
// outer product of a sample's pull stands for its curvature.
#pragma once

#include "core/math/atlas_cells.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// A point that says nothing.
constexpr std::uint8_t kNoBin = 255;

/// Sums of floats are taken in units of 1 / this.
constexpr float kTallyUnit = 1 << 16;

VOXSEG_HOST_DEVICE std::int64_t tallied(float value) {
  return static_cast<std::int64_t>(value * kTallyUnit);
}

/// The E-step: adds each kind's posterior in `cell` to its counter, from `first` on. Returns the
/// kind that has most of it, or kNoBin.
template <class Tally>
VOXSEG_HOST_DEVICE std::uint8_t tally_kinds(const AtlasCells& atlas, std::uint32_t cell,
                                            const float* likelihoods, std::uint32_t first,
                                            const Tally& tally) {
  const float scale = 1 / atlas.weigh(cell, likelihoods);
  std::uint8_t best = kNoBin;
  atlas.for_shares(cell, [&](unsigned kind, float weight) {
    const float posterior = weight * likelihoods[kind] * scale;
    tally(first + kind, tallied(posterior));
    if (posterior > 0.5F) best = static_cast<std::uint8_t>(kind);
  });
  return best;
}

/// Judges several affine maps on the same points. An item is a run of points under one pose.
struct ScorePoses : Tallying {
  static constexpr const char* kName = "the affine registration";
  static constexpr std::uint32_t kRunPoints = 32;
  /// The step's matrix acts on atlas positions in this unit, so that its entries are millimetres.
  static constexpr float kLeverMm = 64;

  /// A pose's counters: the log-likelihood in bits; the gradient, as pull i times lever j; the
  /// curvature, as the lower triangles of pull times pull and lever times lever; the histograms.
  static constexpr unsigned kGradient = 1;
  static constexpr unsigned kCurvature = kGradient + 3 * 4;
  static constexpr unsigned kHistograms = kCurvature + 6 * 10;

  AtlasCells atlas;
  const Float3* points;
  const std::uint8_t* point_bins;
  std::uint32_t point_count;
  std::uint32_t bins;
  const Pose* poses;
  /// For each pose, bin and kind.
  const float* likelihoods;

  [[nodiscard]] static Cost cost() { return {kRunPoints * (AtlasCells::kSteps + 1500), 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t runs() const {
    return (point_count + kRunPoints - 1) / kRunPoints;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t pose_counters() const {
    return kHistograms + bins * atlas.kinds;
  }

  VOXSEG_HOST_DEVICE static void add_point(Point<kHistograms>& sums, Float3 place, Evidence found) {
    const Point<3> pull{{found.pull.x, found.pull.y, found.pull.z}};
    const Point<4> lever{{place.x / kLeverMm, place.y / kLeverMm, place.z / kLeverMm, 1}};
    Point<10> levers;
    VOXSEG_UNROLL
    for (unsigned j = 0; j < 4; ++j) {
      VOXSEG_UNROLL
      for (unsigned l = 0; l <= j; ++l) levers.at[triangle(j) + l] = lever.at[j] * lever.at[l];
    }
    sums.at[0] += portable_log2(found.ratio);
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 3; ++i) {
      VOXSEG_UNROLL
      for (unsigned j = 0; j < 4; ++j) sums.at[kGradient + 4 * i + j] += pull.at[i] * lever.at[j];
      VOXSEG_UNROLL
      for (unsigned k = 0; k <= i; ++k) {
        const float pulls = pull.at[i] * pull.at[k];
        VOXSEG_UNROLL
        for (unsigned n = 0; n < 10; ++n)
          sums.at[kCurvature + 10 * (triangle(i) + k) + n] += pulls * levers.at[n];
      }
    }
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t first_counter(std::uint64_t item) const {
    return static_cast<std::uint32_t>(item / runs()) * pose_counters();
  }

  /// Adds the item's points from `begin` to `end`, as far as it has them, in their order.
  template <class Tally>
  VOXSEG_HOST_DEVICE void add_points(std::uint64_t item, std::uint32_t begin, std::uint32_t end,
                                     Point<kHistograms>& sums, const Tally& tally) const {
    const auto pose = static_cast<std::uint32_t>(item / runs());
    const auto first = static_cast<std::uint32_t>(item % runs()) * kRunPoints;
    const std::uint32_t histograms = first_counter(item) + kHistograms;
    for (std::uint32_t i = first + begin; i < first + end && i < point_count; ++i) {
      const std::uint32_t row = point_bins[i] * atlas.kinds;
      const float* own = likelihoods + std::size_t{pose} * bins * atlas.kinds + row;
      const Float3 place = poses[pose](points[i]);
      const Corners corners = atlas.lattice.around(place);
      add_point(sums, place, atlas.evidence(corners, own));
      tally_kinds(atlas, corners.nearest(), own, histograms + row, tally);
    }
  }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    Point<kHistograms> sums{};
    add_points(item, 0, kRunPoints, sums, tally);
    const std::uint32_t counter = first_counter(item);
    for (unsigned i = 0; i < kHistograms; ++i) tally(counter + i, tallied(sums.at[i]));
  }
};

void on_gpu(const ScorePoses& op, const Slab& slab);

/// Finds the pull of each point of a lattice, and the histograms: a counter for each bin and kind.
struct PullPoints : Tallying {
  static constexpr const char* kName = "the deformable registration";

  AtlasCells atlas;
  Displacement displacement;
  Lattice3 points;
  const std::uint8_t* bins;
  const float* likelihoods;
  /// Neither is written at a point without a bin.
  Float3* pulls;
  std::uint8_t* best_kinds;

  [[nodiscard]] static Cost cost() { return {AtlasCells::kSteps + 1500, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    if (bins[item] == kNoBin) return;
    const std::uint32_t row = bins[item] * atlas.kinds;
    const Corners corners =
        atlas.lattice.around(displacement(points.position(points.site_of(item))));
    pulls[item] = atlas.evidence(corners, likelihoods + row).pull;
    best_kinds[item] = tally_kinds(atlas, corners.nearest(), likelihoods + row, row, tally);
  }
};

/// The data's part of a node's equation, curvature * shift = load. The matrix is symmetric.
struct NodeEquation {
  Float3 diagonal;
  /// yz, xz and xy.
  Float3 across;
  Float3 load;
};

/// Sums the points around each node of the displacement, in a fixed order. A node is given all
/// the curvature of its points, as if its neighbours moved with it.
struct GatherPulls : OverItems {
  static constexpr const char* kName = "gathering the registration's pulls";

  Displacement displacement;
  /// It has the displacement's origin, and `stride` points to a node along each axis.
  Lattice3 points;
  std::int32_t stride;
  const Float3* pulls;
  /// A least curvature.
  float damping;
  NodeEquation* equations;

  [[nodiscard]] Cost cost() const { return {800.0 * stride * stride * stride, 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE float hat(std::int32_t offset) const {
    return 1 - fabsf(static_cast<float>(offset)) / static_cast<float>(stride);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const Site node = displacement.lattice.site_of(item);
    NodeEquation sum{};
    const Site centre{stride * node.x, stride * node.y, stride * node.z};
    const auto first = [&](std::int32_t at) { return at < stride ? -at : 1 - stride; };
    const auto end = [&](std::int32_t at, std::int32_t size) {
      return size - at < stride ? size - at : stride;
    };
    for (std::int32_t z = first(centre.z); z < end(centre.z, points.size.z); ++z) {
      for (std::int32_t y = first(centre.y); y < end(centre.y, points.size.y); ++y) {
        const float row_weight = hat(z) * hat(y);
        const Float3* row = pulls + points.node(centre + Site{0, y, z});
        for (std::int32_t x = first(centre.x); x < end(centre.x, points.size.x); ++x) {
          const Float3 pull = row[x];
#ifndef __CUDA_ARCH__
          // It adds nothing. On a GPU the test would make each load wait for the last.
          if (pull.x == 0 && pull.y == 0 && pull.z == 0) continue;
#endif
          const Float3 own = row_weight * hat(x) * pull;
          sum.load = sum.load + own;
          sum.diagonal = sum.diagonal + Float3{own.x * pull.x, own.y * pull.y, own.z * pull.z};
          sum.across = sum.across + Float3{own.y * pull.z, own.x * pull.z, own.x * pull.y};
        }
      }
    }
    const Float3 d = sum.diagonal + Float3{damping, damping, damping};
    const Float3 a = sum.across;
    const Float3 now = displacement.shifts[item];
    const Pose curvature{{d.x, a.z, a.y}, {a.z, d.y, a.x}, {a.y, a.x, d.z}, sum.load};
    equations[item] = {d, a, curvature(now)};
  }
};

/// Half a Gauss-Seidel sweep, over the nodes of one colour of a chequerboard. A spring ties each
/// node's shift to each of its six neighbours'.
struct RelaxNodes : OverItems {
  static constexpr const char* kName = "smoothing the displacement";

  Lattice3 lattice;
  const NodeEquation* equations;
  float spring;
  std::int32_t colour;
  Float3* shifts;

  [[nodiscard]] static Cost cost() { return {1000, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const Site node = lattice.site_of(item);
    if ((node.x + node.y + node.z) % 2 != colour) return;
    const NodeEquation own = equations[item];
    Float3 d = own.diagonal;
    Float3 load = own.load;
    VOXSEG_UNROLL
    for (int i = 0; i < kFaces; ++i) {
      const Site other = node + face_offset(i);
      if (!lattice.holds(other)) continue;
      d = d + Float3{spring, spring, spring};
      load = load + spring * shifts[lattice.node(other)];
    }
    const Float3 a = own.across;
    const Float3 minors{a.y * a.z - d.x * a.x, a.x * a.z - d.y * a.y, a.x * a.y - d.z * a.z};
    const Pose adjugate{{d.y * d.z - a.x * a.x, minors.z, minors.y},
                        {minors.z, d.x * d.z - a.y * a.y, minors.x},
                        {minors.y, minors.x, d.x * d.y - a.z * a.z},
                        {}};
    shifts[item] = 1 / dot(adjugate.x, {d.x, a.z, a.y}) * adjugate(load);
  }
};

}  // namespace voxseg
