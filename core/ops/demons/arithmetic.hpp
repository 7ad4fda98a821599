// The steps of core/registration/demons.hpp. A displacement is three planes of floats here, in
// millimetres, so that a row's nodes fill a vector. It stays 0 on the lattice's faces.
#pragma once

#include "core/ops/features/arithmetic.hpp"

namespace voxseg {

/// Samples a displacement of any lattice.
struct SplitField : OnLattice {
  static constexpr const char* kName = "refining a displacement";
  static constexpr double kSteps = 800;

  Displacement given;
  float* planes;

  VOXSEG_HOST_DEVICE void operator()(Site site, std::int32_t node) const {
    const Float3 vector = given.at(lattice.position(site));
    planes[node] = vector.x;
    planes[node + plane()] = vector.y;
    planes[node + 2 * plane()] = vector.z;
  }
};

struct JoinField : OnLattice {
  static constexpr const char* kName = "storing a displacement";
  static constexpr double kSteps = 150;

  const float* planes;
  Float3* vectors;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    vectors[node] = {planes[node], planes[node + plane()], planes[node + 2 * plane()]};
  }
};

/// M(x + u(x)), trilinearly. The moving image has the same lattice.
struct WarpFeatures : OnLattice {
  static constexpr const char* kName = "warping features";
  static constexpr double kSteps = 1000;

  const Features* moving;
  /// That of the moving image: see `mirrored_in`.
  float handedness;
  const float* field;
  Features* warped;

  VOXSEG_HOST_DEVICE void operator()(Site site, std::int32_t node) const {
    const Float3 moved{field[node], field[node + plane()], field[node + 2 * plane()]};
    const Float3 at = Float3::at(site) + lattice.inverse_spacing * moved;
    const Lattice3 in_nodes{lattice.size, {}, 1, 1};
    const Corners corners = in_nodes.around(mirrored_in(in_nodes, at, handedness));
    Point<kFeatureChannels> sums{};
    VOXSEG_UNROLL
    for (unsigned corner = 0; corner < 8; ++corner) {
      const Features own = moving[static_cast<std::int32_t>(corners.node(corner))];
      VOXSEG_UNROLL
      for (int k = 0; k < kFeatureChannels; ++k)
        sums.at[k] =
            fmaf(corners.weight(corner), static_cast<float>(channel_of(own, k)), sums.at[k]);
    }
    Features mean = 0;
    VOXSEG_UNROLL
    for (int k = 0; k < kFeatureChannels; ++k) mean |= rounded_units(sums.at[k], 1) << 8 * k;
    warped[node] = mean;
  }
};

/// The numerator of a node's step, in three planes, and its denominator in a fourth.
struct DemonsForces : OnLattice {
  static constexpr const char* kName = "the demons' forces";
  static constexpr double kSteps = 800;

  const Features* fixed;
  const Features* warped;
  /// See `DemonsParameters`.
  float caution;
  float damping;
  float* forces;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    Float3 force{};
    float curvature = 0;
    VOXSEG_UNROLL
    for (int k = 0; k < kFeatureChannels; ++k) {
      const auto both = [&](std::int32_t at) {
        return channel_of(fixed[at], k) + channel_of(warped[at], k);
      };
      const auto slope = [&](int axis) {
        return 0.25F * static_cast<float>(both(node + stride(axis)) - both(node - stride(axis)));
      };
      const auto residual =
          static_cast<float>(channel_of(fixed[node], k) - channel_of(warped[node], k));
      const Float3 gradient{slope(0), slope(1), slope(2)};
      force = force + residual * gradient;
      curvature += dot(gradient, gradient) + caution * residual * residual;
    }
    forces[node] = force.x;
    forces[node + plane()] = force.y;
    forces[node + 2 * plane()] = force.z;
    forces[node + 3 * plane()] = curvature + damping * kFeatureRange * kFeatureRange;
  }
};

/// Composes the displacement with the step, by upwind differences, and lets it diffuse.
struct DemonsUpdate : OnLattice {
  static constexpr const char* kName = "the demons' step";
  static constexpr double kSteps = 2500;
  /// In cells along each axis. Upwind differences are exact up to 1, and diffusion takes the rest.
  static constexpr float kLongestStep = 0.5F;

  const float* forces;
  const float* field;
  /// The weight of each neighbour.
  float diffusion;
  float* updated;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    const float scale = 1 / box_sum(forces + 3 * std::int64_t{plane()}, node);
    Point<3> step;
    VOXSEG_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float wanted = scale * box_sum(forces + axis * std::int64_t{plane()}, node);
      step.at[axis] = at_most(at_least(wanted, -kLongestStep), kLongestStep);
    }
    VOXSEG_UNROLL
    for (int i = 0; i < 3; ++i) {
      const std::int32_t at = node + i * plane();
      const float own = field[at];
      float sum = fmaf(lattice.spacing, step.at[i], own);
      VOXSEG_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        sum = fmaf(diffusion + at_least(step.at[axis], 0), field[at + stride(axis)] - own, sum);
        sum = fmaf(diffusion + at_least(-step.at[axis], 0), field[at - stride(axis)] - own, sum);
      }
      updated[at] = sum;
    }
  }
};

/// |F - M(x + u(x))|^2, with the features from 0 to 1.
struct SquaredResiduals : OnLattice {
  static constexpr const char* kName = "the residuals of features";
  static constexpr double kSteps = 150;

  const Features* fixed;
  const Features* warped;
  float* squares;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    std::int32_t sum = 0;
    VOXSEG_UNROLL
    for (int k = 0; k < kFeatureChannels; ++k) {
      const std::int32_t residual = channel_of(fixed[node], k) - channel_of(warped[node], k);
      sum += residual * residual;
    }
    squares[node] = static_cast<float>(sum) * (1 / (kFeatureRange * kFeatureRange));
  }
};

struct BoxMean : OnLattice {
  static constexpr const char* kName = "a box filter";
  static constexpr double kSteps = 600;

  const float* values;
  float* means;

  VOXSEG_HOST_DEVICE void operator()(Site /*site*/, std::int32_t node) const {
    means[node] = box_sum(values, node) * (1.0F / kCubeVoxels);
  }
};

}  // namespace voxseg
