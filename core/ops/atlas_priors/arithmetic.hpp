// A registered atlas's priors at each voxel, for any number of classes and labels.
#pragma once

#include "core/math/prior.hpp"
#include "core/math/probability_cells.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Where a voxel lies in the atlas.
struct AtlasPosition {
  FloatAffine affine;
  Displacement displacement;

  VOXSEG_HOST_DEVICE Float3 operator()(const Patch& patch, Site site) const {
    return displacement(affine(Float3::at(site + patch.corner)));
  }
};

/// What one of the atlas's labels counts as.
struct LabelClass {
  /// From 1, or 0 for the background.
  Label output_class;
  /// Its structure's index, from 1.
  std::uint16_t structure;
  float weight;
};

/// Marks the voxels that a blurred atlas may put in the organ.
struct NearOrgan {
  static constexpr const char* kName = "finding the atlas's reach";

  AtlasPosition position;
  ProbabilityCells blurred;
  /// For each intensity class: 1 if it is the organ's, and else 0.
  const float* in_organ;
  Label* mask;

  [[nodiscard]] static Cost cost() { return {ProbabilityCells::kSteps, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const bool is_near =
        patch.labels[index] != kOutside &&
        blurred.weighted_sum(blurred.lattice.around(position(patch, site)).nearest(), in_organ) > 0;
    mask[index] = is_near ? 1 : kOutside;
  }
};

/// Writes the prior of each output class, and then the background's for each of its components.
/// A prior mixes the atlas's with a blurred atlas's, as a few maps leave it sharper than its
/// registration is exact.
struct ClassPriors {
  static constexpr const char* kName = "applying the atlas's priors";
  /// So many classes are summed at a time, in registers.
  static constexpr unsigned kGroup = 8;

  AtlasPosition position;
  ProbabilityCells atlas;
  IndexView entry_labels;
  const LabelClass* labels;
  ProbabilityCells blurred;
  /// For each intensity class, its output class and the mean weight of its labels.
  const Label* output_classes;
  const float* class_weights;
  /// The blurred atlas's proportion in the mixture, and what is added to every prior.
  float blur;
  float floor;
  std::uint32_t classes;
  /// Minus log2 of each component's proportion of the background.
  const float* component_bits;
  std::uint32_t components;
  PriorCode* priors;

  [[nodiscard]] Cost cost() const {
    return {4 * ProbabilityCells::kSteps * (1 + classes / static_cast<double>(kGroup)),
            100 + 10.0 * (classes + components)};
  }

  /// The priors of the output classes from `first` on, where 0 is the background.
  [[nodiscard]] VOXSEG_HOST_DEVICE Point<kGroup> group_at(Float3 at, unsigned first) const {
    Point<kGroup> sums{};
    float total = 0;
    const auto add = [&](unsigned output_class, float amount) {
      total += amount;
      VOXSEG_UNROLL
      for (unsigned i = 0; i < kGroup; ++i) sums.at[i] += output_class == first + i ? amount : 0;
    };
    const Corners fine = atlas.lattice.around(at);
    const Corners coarse = blurred.lattice.around(at);
    for (unsigned i = 0; i < 8; ++i) {
      const float sharp = (1 - blur) * fine.weight(i) / kCellWeight;
      atlas.for_entries(fine.node(i), [&](std::uint32_t entry, unsigned /*k*/, float weight) {
        const LabelClass label = labels[entry_labels[entry]];
        add(label.output_class, sharp * weight * label.weight);
      });
      const float soft = blur * coarse.weight(i) / kCellWeight;
      blurred.for_entries(coarse.node(i), [&](std::uint32_t /*entry*/, unsigned k, float weight) {
        add(output_classes[k], soft * weight * class_weights[k]);
      });
    }
    VOXSEG_UNROLL
    for (unsigned i = 0; i < kGroup; ++i) sums.at[i] /= total;
    return sums;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    PriorCode* own = priors + patch.index(site);
    if (patch.labels[patch.index(site)] == kOutside) {
      for (unsigned k = 0; k < classes + components; ++k) own[k * patch.plane] = 0;
      return;
    }
    const Float3 at = position(patch, site);
    for (unsigned first = 0; first <= classes; first += kGroup) {
      const Point<kGroup> sums = group_at(at, first);
      VOXSEG_UNROLL
      for (unsigned i = 0; i < kGroup; ++i) {
        if (first + i > classes) break;
        const float bits = -portable_log2(at_most(sums.at[i] + floor, 1));
        if (first + i > 0) {
          own[(first + i - 1) * patch.plane] = code_of_bits(bits);
          continue;
        }
        for (unsigned k = 0; k < components; ++k)
          own[(classes + k) * patch.plane] = code_of_bits(bits + component_bits[k]);
      }
    }
  }
};

/// Gives each voxel the structure with the greatest weighted prior among those of its class. If the
/// cells around it have none, cells at growing distances vote.
struct LikeliestStructures {
  static constexpr const char* kName = "choosing the structures";
  /// The last 27 cells that vote are 2^(this - 1) apart.
  static constexpr int kRounds = 5;

  AtlasPosition position;
  ProbabilityCells atlas;
  IndexView entry_labels;
  const LabelClass* labels;
  /// For each output class from 1, the structure to take if no cell has one.
  const std::uint16_t* fallbacks;
  std::uint16_t* chosen;

  [[nodiscard]] static Cost cost() { return {(2 + 4 * kRounds) * ProbabilityCells::kSteps, 100}; }

  struct Votes {
    /// Further structures are passed over. A cell lists its likeliest first.
    static constexpr unsigned kMost = 16;

    // NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
    std::uint16_t structures[kMost];
    float sums[kMost];
    // NOLINTEND(modernize-avoid-c-arrays)
    unsigned count;

    VOXSEG_HOST_DEVICE void add(std::uint16_t structure, float amount) {
      unsigned i = 0;
      while (i < count && structures[i] != structure) ++i;
      if (i == kMost) return;
      sums[i] = i < count ? sums[i] + amount : amount;
      structures[i] = structure;
      count += i < count ? 0 : 1;
    }
    [[nodiscard]] VOXSEG_HOST_DEVICE std::uint16_t winner() const {
      unsigned best = 0;
      for (unsigned i = 1; i < count; ++i) best = sums[i] > sums[best] ? i : best;
      return structures[best];
    }
  };

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label own = patch.labels[index];
    if (own == kOutside) {
      chosen[index] = 0;
      return;
    }
    Votes votes;
    votes.count = 0;
    const auto vote = [&](std::uint32_t cell, float nearness) {
      atlas.for_entries(cell, [&](std::uint32_t entry, unsigned /*k*/, float weight) {
        const LabelClass label = labels[entry_labels[entry]];
        if (label.output_class == own) votes.add(label.structure, nearness * weight * label.weight);
      });
    };
    const Corners corners = atlas.lattice.around(position(patch, site));
    for (unsigned i = 0; i < 8; ++i) vote(corners.node(i), corners.weight(i));
    const Site centre = atlas.lattice.site_of(corners.nearest());
    for (int round = 0; round < kRounds && votes.count == 0; ++round) {
      for (int i = 0; i < kCubeVoxels; ++i) {
        const Site way = cube_offset(i);
        const int step = 1 << round;
        const Site other = centre + Site{step * way.x, step * way.y, step * way.z};
        const auto squared = static_cast<float>(way.x * way.x + way.y * way.y + way.z * way.z);
        if (atlas.lattice.holds(other)) vote(atlas.lattice.node(other), 1 / (1 + squared));
      }
    }
    chosen[index] = votes.count > 0 ? votes.winner() : fallbacks[own];
  }
};

}  // namespace voxseg
