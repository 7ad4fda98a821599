// Feature images, by which label maps are registered. Each label has a code of four numbers, and a
// node of a lattice holds the mean code of what lies around it. So a border between two labels is
// an edge, as strong as their codes are far apart, and is placed to a fraction of a cell.
#pragma once

#include "core/ops/nodes.hpp"

namespace voxseg {

/// Four channels of a byte each.
using Features = std::uint32_t;
constexpr int kFeatureChannels = 4;

/// A node is the sum of the codes at the centres of its cell's eighths, so that a byte holds it.
constexpr unsigned kCellSamples = 8;
constexpr unsigned kLargestCode = 31;
constexpr float kFeatureRange = kCellSamples * kLargestCode;

VOXSEG_HOST_DEVICE std::int32_t channel_of(Features features, int channel) {
  return static_cast<std::int32_t>(features >> 8 * channel & 0xFF);
}

/// From a cell's centre to such a sample, in cells.
VOXSEG_HOST_DEVICE Float3 sample_offset(unsigned sample) {
  const auto along = [&](unsigned bit) { return (sample & bit) != 0 ? 0.25F : -0.25F; };
  return {along(1), along(2), along(4)};
}

/// A `handedness` of -1 mirrors a position about the middle of the lattice's first axis, and 1 does
/// not.
VOXSEG_HOST_DEVICE Float3 mirrored_in(const Lattice3& lattice, Float3 position, float handedness) {
  const float middle =
      lattice.origin.x + 0.5F * lattice.spacing * static_cast<float>(lattice.size.x - 1);
  return {middle + handedness * (position.x - middle), position.y, position.z};
}

/// The voxel that is nearest to some indices. One beyond the grid is just beyond it.
VOXSEG_HOST_DEVICE Site nearest_site(Float3 indices, Site size) {
  const auto along = [](float index, std::int32_t count) {
    const float held = at_most(at_least(index, -1), static_cast<float>(count));
    return static_cast<std::int32_t>(held + 1.5F) - 1;
  };
  return {along(indices.x, size.x), along(indices.y, size.y), along(indices.z, size.z)};
}

/// Adds the codes of a slab's labels to the nodes that sample them. An item is a node.
struct DrawFeatures : OverItems {
  static constexpr const char* kName = "drawing features";

  Lattice3 lattice;
  /// From a node's indices to the volume's, which has this size.
  FloatAffine to_voxels;
  Site size;
  const Features* codes;
  /// What the nodes beyond the volume get, or null for 0.
  const Features* unseen;
  Features* features;

  [[nodiscard]] static Cost cost() { return {2500, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t node) const {
    const Float3 centre = to_voxels(Float3::at(lattice.site_of(node)));
    const Site nearest = nearest_site(centre, size);
    if (!Lattice3{size, {}, 0, 0}.holds(nearest)) {
      features[node] = unseen != nullptr ? unseen[node] : 0;
      return;
    }
    const auto within = [](std::int32_t index, std::int32_t count) {
      return index < 0 ? 0 : (index < count ? index : count - 1);
    };
    Features sum = 0;
    VOXSEG_UNROLL
    for (unsigned sample = 0; sample < kCellSamples; ++sample) {
      const Site at = nearest_site(centre + to_voxels.linear(sample_offset(sample)), size);
      const Site own{within(at.x, size.x) - patch.corner.x, within(at.y, size.y) - patch.corner.y,
                     within(at.z, size.z) - patch.corner.z};
      if (patch.holds(own)) sum += codes[patch.labels[patch.index(own)]];
    }
    features[node] += sum;
  }
};

/// The next level of a pyramid, on a lattice with the same corners and up to twice the spacing. The
/// filter is a tent that reaches to the new nodes' neighbours.
struct ShrinkFeatures : OnLattice {
  static constexpr const char* kName = "shrinking features";
  static constexpr double kSteps = 3000;

  Lattice3 finer;
  const Features* given;
  Features* shrunk;

  VOXSEG_HOST_DEVICE void operator()(Site site, std::int32_t node) const {
    const float ratio = lattice.spacing * finer.inverse_spacing;
    const Float3 at = ratio * Float3::at(site);
    const Site centre = nearest_site(at, finer.size);
    const auto tent = [&](std::int32_t index, float middle) {
      return at_least(ratio - fabsf(static_cast<float>(index) - middle), 0);
    };
    Point<kFeatureChannels> sums{};
    float total = 0;
    VOXSEG_UNROLL
    for (int i = 0; i < kCubeVoxels; ++i) {
      const Site tap = centre + cube_offset(i);
      const float weight = tent(tap.x, at.x) * tent(tap.y, at.y) * tent(tap.z, at.z);
      const Features own = given[static_cast<std::int32_t>(finer.node(tap))];
      total += weight;
      VOXSEG_UNROLL
      for (int k = 0; k < kFeatureChannels; ++k)
        sums.at[k] += weight * static_cast<float>(channel_of(own, k));
    }
    Features mean = 0;
    VOXSEG_UNROLL
    for (int k = 0; k < kFeatureChannels; ++k)
      mean |= rounded_product(sums.at[k], 1 / total) << 8 * k;
    shrunk[node] = mean;
  }
};

}  // namespace voxseg
