// The steps of core/atlas/label_fusion.hpp. Labels count from 1, and votes are cast at the nodes of
// a lattice.
#pragma once

#include "core/ops/features/arithmetic.hpp"

namespace voxseg {

/// The votes for the leading labels at one place. More than four seldom meet.
struct alignas(16) Ballot {
  static constexpr int kEntries = 4;
  static constexpr std::uint32_t kLabelBits = 0xFF;

  /// Each is the bits of a float, with a label in place of the last eight. A free one is 0.
  std::uint32_t entries[kEntries];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.

  VOXSEG_HOST_DEVICE static float weight_of(std::uint32_t entry) {
    return float_of(entry & ~kLabelBits);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float total() const {
    return weight_of(entries[0]) + weight_of(entries[1]) + weight_of(entries[2]) +
           weight_of(entries[3]);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t winner() const { return entries[0] & kLabelBits; }

  /// A further label takes the place of the last, if it outweighs that. The entries stay sorted.
  VOXSEG_HOST_DEVICE void add(std::uint32_t label, float weight) {
    std::uint32_t carried = (bits_of(weight) & ~kLabelBits) | label;
    VOXSEG_UNROLL
    for (std::uint32_t& entry : entries) {
      if ((entry & kLabelBits) != label) continue;
      carried = (bits_of(weight + weight_of(entry)) & ~kLabelBits) | label;
      entry = 0;
    }
    // Positive floats rise as their bits do.
    VOXSEG_UNROLL
    for (std::uint32_t& entry : entries) {
      const std::uint32_t held = entry;
      entry = held > carried ? held : carried;
      carried = held > carried ? carried : held;
    }
  }

  /// With all of another's votes, scaled so that they add up to `weight`.
  VOXSEG_HOST_DEVICE void add(const Ballot& other, float weight) {
    if (other.entries[0] == 0 || weight == 0) return;
    const float scale = weight / other.total();
    for (int i = 0; i < kEntries && other.entries[i] != 0; ++i)
      add(other.entries[i] & kLabelBits, scale * weight_of(other.entries[i]));
  }
};

/// The base of the operations on the nodes that take part. An item is one of them.
struct OverVoters : OverItems {
  Lattice3 lattice;
  const std::uint32_t* voters;
};

/// Adds one map's votes.
struct CastVotes : OverVoters {
  static constexpr const char* kName = "casting votes";

  Displacement to_map;
  /// The map's label at each node of the lattice. See `mirrored_in` for the second.
  const Label* territories;
  float handedness;
  /// At the nodes of the displacement.
  const float* residuals;
  /// See `FusionParameters`.
  float least_residual;
  const float* label_weights;
  Ballot* ballots;

  [[nodiscard]] static Cost cost() { return {2500, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const std::uint32_t node = voters[item];
    const Float3 position = lattice.node_position(node);
    const Float3 in_map = mirrored_in(lattice, to_map(position), handedness);
    const Label label = territories[lattice.around(in_map).nearest()];
    const float residual =
        to_map.lattice.around(position).interpolate(residuals).value + least_residual;
    const float square = residual * residual;
    Ballot ballot = ballots[node];
    ballot.add(label, label_weights[label] / (square * square));
    ballots[node] = ballot;
  }
};

/// Each ballot becomes the mean of itself and its six neighbours, which are weighted by their
/// conductance. The voters must not lie on the lattice's faces.
struct SpreadVotes : OverVoters {
  static constexpr const char* kName = "spreading votes";

  /// The conductance is their first channel, from 0 to 1, plus `least_conductance`.
  const Features* features;
  float least_conductance;
  const Ballot* ballots;
  Ballot* spread;

  [[nodiscard]] static Cost cost() { return {6000, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const std::uint32_t node = voters[item];
    Ballot sum{};
    const auto add = [&](std::uint32_t from) {
      sum.add(ballots[from], least_conductance +
                                 static_cast<float>(channel_of(features[from], 0)) / kFeatureRange);
    };
    add(node);
    // The sum of the indices wraps round for the steps back.
    for (int face = 0; face < kFaces; ++face) add(node + lattice.node(face_offset(face)));
    spread[node] = sum;
  }
};

/// Gives each voxel its region. That is the entry of its own label in `regions`, or, where that has
/// the bit kDivided, the rest of the entry plus the label that wins among the nodes around it.
struct ElectLabels {
  static constexpr const char* kName = "electing labels";
  static constexpr std::uint16_t kDivided = 1 << 15;

  const Label* given;
  const std::uint16_t* regions;
  /// From a voxel's indices to its position on the lattice.
  FloatAffine to_lattice;
  Lattice3 lattice;
  const Ballot* ballots;
  /// A label at each node, for a voxel that has no voter around it.
  const Label* territories;
  Label* elected;

  [[nodiscard]] static Cost cost() { return {7000, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    std::uint32_t region = regions[given[index]];
    if ((region & kDivided) != 0) {
      const Corners corners = lattice.around(to_lattice(Float3::at(site + patch.corner)));
      Ballot sum{};
      for (unsigned i = 0; i < 8; ++i) sum.add(ballots[corners.node(i)], corners.weight(i));
      region += sum.entries[0] != 0 ? sum.winner() : territories[corners.nearest()];
    }
    elected[index] = static_cast<Label>(region);
  }
};

}  // namespace voxseg
