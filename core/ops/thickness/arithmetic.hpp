// The balls that are inscribed in a class, and the voxels that they cover. Lengths are in the units
// of `VoxelSteps`.
#pragma once

#include "core/ops/distance/arithmetic.hpp"

namespace voxseg {

/// The largest around a voxel that holds no centre of another class's voxel.
struct alignas(8) InscribedBall {
  /// 0 for none, and 1 for one that is to cover only its centre.
  float squared_radius;
  /// From surface to surface, which is finer than the grid.
  float diameter;

  /// |x - centre|^2 - radius^2, which is negative within it. The tag is its diameter.
  [[nodiscard]] VOXSEG_HOST_DEVICE Parabola paraboloid(float tags_per_unit) const {
    // Rounding must not let a ball reach the voxel that bounds it.
    constexpr float kShrinking = 1 - 0x1p-18F;
    const float tag = at_most(diameter * tags_per_unit + 0.5F, Parabola::kTags - 1);
    return {-kShrinking * squared_radius,
            static_cast<std::uint32_t>(static_cast<std::int32_t>(tag))};
  }
};

/// A number for each axis.
struct AxisLengths {
  float x;
  float y;
  float z;

  VOXSEG_HOST_DEVICE float operator[](std::uint32_t axis) const {
    return axis == 0 ? x : (axis == 1 ? y : z);
  }
};

/// Gives each voxel of another class a parabola, whose tag says how far it lies behind the class's
/// surface: half a voxel where the surface follows the grid, and less where it is oblique. As in
/// volume-of-fluid methods, the class's shares in two layers of 3 x 3 voxels give the surface's
/// height. Their difference is about the squared cosine of its tilt.
struct SeedSurface {
  static constexpr const char* kName = "finding a class's surface";
  /// A layer's binomial weights add up to this. A tag is this times the axis, plus the depth in
  /// such parts of a voxel.
  static constexpr int kLayerWeight = 16;

  const Label* indices;
  Label index;
  Parabola* parabolas;

  [[nodiscard]] static Cost cost() { return {3000, 3000}; }

  /// The grid's outer layers stand for what lies beyond them.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool has(const Patch& patch, Site site) const {
    const auto within = [](std::int32_t at, std::int32_t size) {
      return at < 0 ? 0 : (at < size ? at : size - 1);
    };
    return indices[patch.index({within(site.x, patch.size.x), within(site.y, patch.size.y),
                                within(site.z, patch.size.z)})] == index;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE int share_of_layer(const Patch& patch, Site site,
                                                      int axis) const {
    int share = 0;
    VOXSEG_UNROLL
    for (int i = 0; i < 9; ++i) {
      const int u = i % 3 - 1;
      const int v = i / 3 - 1;
      const Site offset = axis == 0 ? Site{0, u, v} : (axis == 1 ? Site{u, 0, v} : Site{u, v, 0});
      share += has(patch, site + offset) ? (2 - u * u) * (2 - v * v) : 0;
    }
    return share;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t tag_at(const Patch& patch, Site site) const {
    int steepest = 0;
    int tag = 0;
    VOXSEG_UNROLL
    for (int face = 0; face < kFaces; ++face) {
      const Site next = site + face_offset(face);
      if (!has(patch, next)) continue;
      const int axis = face / 2;
      const int own = share_of_layer(patch, site, axis);
      const int beyond = share_of_layer(patch, next, axis);
      if (beyond - own <= steepest) continue;
      steepest = beyond - own;
      // The layer beyond ends a voxel and a half from this centre.
      const int height = 3 * kLayerWeight / 2 - own - beyond;
      const float depth =
          static_cast<float>(height) * sqrtf(static_cast<float>(steepest) / kLayerWeight);
      tag = kLayerWeight * axis +
            static_cast<int>(at_most(at_least(depth + 0.5F, 0), 0.5F * kLayerWeight));
    }
    return static_cast<std::uint32_t>(tag);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t at = patch.index(site);
    parabolas[at] =
        indices[at] == index ? Parabola{Parabola::kNone, 0} : Parabola{0, tag_at(patch, site)};
  }
};

/// From the distance transform of that. It counts the balls.
struct InscribeBalls {
  static constexpr const char* kName = "inscribing balls";

  const Parabola* parabolas;
  AxisLengths steps;
  /// The other voxels have no ball yet.
  bool is_first_class;
  InscribedBall* balls;

  [[nodiscard]] static Cost cost() { return {1500, 1500}; }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    const std::uint64_t at = patch.index(site);
    const Parabola own = parabolas[at];
    if (own.height == 0 || own.height == Parabola::kNone) {
      if (is_first_class) balls[at] = {};
      return 0;
    }
    const float radius = sqrtf(own.height);
    float squared_rise = 0;
    float squared_slope = 0;
    bool is_medial = false;
    VOXSEG_UNROLL
    for (int face = 0; face < kFaces; face += 2) {
      const float step = steps[face / 2];
      if (step == 0) continue;
      const Site last = site + face_offset(face + 1);
      const Site next = site + face_offset(face);
      const float before = patch.holds(last) ? sqrtf(parabolas[patch.index(last)].height) : radius;
      const float after = patch.holds(next) ? sqrtf(parabolas[patch.index(next)].height) : radius;
      const float slope = at_least(radius - at_most(before, after), 0) / step;
      squared_slope += slope * slope;
      if (!patch.holds(last) || !patch.holds(next)) {
        is_medial = true;
      } else if (before <= radius && after <= radius && slope > 0) {
        // The ridge runs between the voxels: two lines of opposite slope through the three
        // distances meet this far above the middle one.
        const float rise = 0.5F * (before - after);
        squared_rise += rise * rise;
        is_medial = true;
      }
    }
    // The squared slopes add up to 1 amid a plate, 2 in a rod and 3 in a ball. Only a flat surface
    // lies before the nearest centre: of all those around a curved one, some lie on it.
    const float flatness = at_most(at_least(2 - squared_slope, 0), 1);
    constexpr std::uint32_t kParts = SeedSurface::kLayerWeight;
    const float depth =
        flatness * steps[own.tag / kParts] * static_cast<float>(own.tag % kParts) / kParts;
    // Off the distance ridge, a larger ball covers all of this one but perhaps a voxel of its rim.
    balls[at] = {is_medial ? own.height : 1, 2 * (radius + sqrtf(squared_rise) - depth)};
    return 1;
  }
};

/// Gives the balls whose squared radius is over `low` and up to `high` their paraboloids, and
/// counts them.
struct SeedBalls {
  static constexpr const char* kName = "choosing balls";

  const InscribedBall* balls;
  float low;
  float high;
  /// A tag is a diameter times this.
  float tags_per_unit;
  Parabola* parabolas;

  [[nodiscard]] static Cost cost() { return {150, 150}; }

  VOXSEG_HOST_DEVICE std::uint32_t operator()(const Patch& patch, Site site) const {
    const InscribedBall ball = balls[patch.index(site)];
    const bool is_chosen = (ball.squared_radius > low) & (ball.squared_radius <= high);
    const Parabola own = ball.paraboloid(tags_per_unit);
    parabolas[patch.index(site)] = {is_chosen ? own.height : Parabola::kNone, own.tag};
    return is_chosen ? 1 : 0;
  }
};

/// Raises the thickness to the diameter of the ball that covers the voxel, if one does.
struct CoverVoxels {
  static constexpr const char* kName = "the local thickness";

  const Parabola* parabolas;
  float mm_per_tag;
  /// There is no thickness yet.
  bool is_first;
  float* thickness;

  [[nodiscard]] static Cost cost() { return {150, 150}; }

  VOXSEG_HOST_DEVICE static float diameter_of(Parabola lowest, float mm_per_tag) {
    return lowest.height < 0
               ? mm_per_tag * static_cast<float>(static_cast<std::int32_t>(lowest.tag))
               : 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t at = patch.index(site);
    const float diameter = diameter_of(parabolas[at], mm_per_tag);
    thickness[at] = is_first ? diameter : at_least(diameter, thickness[at]);
  }
};

}  // namespace voxseg
