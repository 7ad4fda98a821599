// Bayes's rule at each voxel under a registered atlas, with histograms for likelihoods:
//
//   posterior(label) ~ prior(label) weight(label) likelihood(bin | the label's intensity class)
//
// That gives the organ's mask, and each output class's likeliest label. The classes themselves are
// decided by core/ops/mixels, from the priors that this leaves.
#pragma once

#include "core/math/probability_cells.hpp"
#include "core/ops/local_means/arithmetic.hpp"

namespace voxseg {

constexpr unsigned kOutputClasses = 3;

/// What one of the atlas's labels counts as.
struct LabelRole {
  /// Each output class's share of its prior.
  Point<kOutputClasses> classes;
  float weight;
  /// 1 if its voxels belong to the mask, and else 0.
  float inside;
  /// 1 if they do so only near the organ.
  float margin;
};

/// Trims the margin and fills holes, by the organ's probability in a blurred atlas. Each rule ramps
/// from 0 to 1 with this slope around its threshold.
struct MaskRule {
  /// The margin counts where that probability is above this.
  float near;
  /// Anything counts where it is above this.
  float enclosed;
  float slope;
};

struct WeighLabels {
  static constexpr const char* kName = "applying the atlas";

  /// They have one channel.
  LocalSamples samples;
  BiasPolynomial field;
  KdTree tree;
  /// For each bin, and then for blank voxels, each intensity class's.
  const float* likelihoods;
  /// From a voxel's indices to the atlas, before the displacement.
  FloatAffine affine;
  Displacement displacement;
  ProbabilityCells atlas;
  /// For each of its entries, an index into `roles`.
  const std::uint8_t* entry_labels;
  const LabelRole* roles;
  /// A bit for each of its cells: whether any label there is inside.
  const std::uint32_t* inside_cells;
  /// For each output class and each node of this lattice: the nearest label of that class.
  Lattice3 nearest_lattice;
  const std::uint8_t* nearest;
  /// For `rule`: the organ's probability at each node of a blurred atlas, or null to keep the
  /// margin.
  Lattice3 blurred;
  const float* in_organ;
  MaskRule rule;
  /// See `MajorityMask`.
  bool fills_blanks;
  /// Either may be null. With a mask, only the voxels inside it count.
  const Label* mask;
  const Label* ignored;

  /// The probability of being inside, from 0 to 255.
  std::uint8_t* inside;
  /// A volume for each output class: its prior, from 0 to kCellWeight.
  std::uint8_t* priors;
  /// Likewise: its likeliest label, or the nearest one if the atlas has none there.
  std::uint8_t* likeliest;

  [[nodiscard]] Cost cost() const {
    return {ProbabilityCells::kSteps + 3000 + 2 * samples.cost(), 200};
  }

  /// A mask leaves no choice.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool may_be_inside(std::uint32_t cell) const {
    return mask != nullptr || (inside_cells[cell / 32] >> cell % 32 & 1) != 0;
  }

  /// For a voxel that is not blank.
  [[nodiscard]] VOXSEG_HOST_DEVICE float local_mean(const Patch& patch, Site site) const {
    Point<kMaxChannels> means;
    samples.load(patch, site, means);
    return means.at[0];
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE float bias(const Patch& patch, Site site) const {
    return bias_at(field.frame, field.coefficients, site + patch.corner);
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t bin_of(bool is_blank, float corrected) const {
    return is_blank ? 1U << tree.depth : tree.bin(&corrected, 0);
  }

  /// The interpolated priors of the labels around a point.
  struct LocalPriors {
    /// One word has a bit for each.
    static constexpr unsigned kMostLabels = 64;

    // NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
    /// By the label's index.
    float priors[kMostLabels];
    /// The first entry of each label that occurs, and room to write one that is not new.
    std::uint8_t labels[kMostLabels + 1];
    std::uint8_t classes[kMostLabels + 1];
    // NOLINTEND(modernize-avoid-c-arrays)
    unsigned count;

    VOXSEG_HOST_DEVICE LocalPriors(const WeighLabels& op, const Corners& corners) : count(0) {
      std::uint64_t seen = 0;
      for (unsigned i = 0; i < 8; ++i) {
        const float nearness = corners.weight(i) / kCellWeight;
        op.atlas.for_entries(corners.node(i), [&](std::uint32_t entry, unsigned k, float weight) {
          const unsigned label = op.entry_labels[entry];
          // A branch would be mispredicted for each new label.
          const auto is_seen = static_cast<std::uint32_t>(seen >> label & 1);
          seen |= std::uint64_t{1} << label;
          classes[count] = static_cast<std::uint8_t>(k);
          labels[count] = static_cast<std::uint8_t>(label);
          count += 1 - is_seen;
          priors[label] = (is_seen != 0 ? priors[label] : 0) + nearness * weight;
        });
      }
    }
  };

  [[nodiscard]] VOXSEG_HOST_DEVICE float near_organ(Float3 position, float within,
                                                    float margin) const {
    const float nearness = blurred.around(position).interpolate(in_organ).value;
    const auto ramp = [&](float middle) {
      return at_most(at_least(0.5F + rule.slope * (nearness - middle), 0), 1);
    };
    return at_least(within - margin * (1 - ramp(rule.near)), ramp(rule.enclosed));
  }

  /// Whether one of the four in its slice is not blank.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool has_neighbour(const Patch& patch, Site site) const {
    bool has = false;
    VOXSEG_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Site face = face_offset(i);
      const Site other = site + Site{face.x * samples.steps.x, face.y * samples.steps.y, 0};
      has |= patch.label(other) != kOutside;
    }
    return has;
  }

  VOXSEG_HOST_DEVICE void write_nothing(const Patch& patch, std::uint64_t index) const {
    inside[index] = 0;
    for (unsigned c = 0; c < kOutputClasses; ++c)
      priors[c * patch.plane + index] = likeliest[c * patch.plane + index] = 0;
  }

  /// `MajorityMask` may fill a blank voxel, which then needs its priors.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_wanted(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (mask != nullptr) return mask[index] != kOutside && patch.labels[index] != kOutside;
    return !samples.is_blank(patch, index) || (fills_blanks && has_neighbour(patch, site));
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (!is_wanted(patch, site)) return write_nothing(patch, index);
    const Float3 position = displacement(affine(Float3::at(site + patch.corner)));
    if (!may_be_inside(atlas.lattice.around(position).nearest()))
      return write_nothing(patch, index);
    const bool is_blank = samples.is_blank(patch, index);
    weigh(patch, index, position,
          bin_of(is_blank, is_blank ? 0 : local_mean(patch, site) / bias(patch, site)));
  }

  /// Bayes's rule, at a voxel that lies at this position in the atlas.
  VOXSEG_HOST_DEVICE void weigh(const Patch& patch, std::uint64_t index, Float3 position,
                                std::uint32_t bin) const {
    const LocalPriors local(*this, atlas.lattice.around(position));
    const bool is_blank = mask == nullptr && bin == 1U << tree.depth;
    const bool is_ignored = ignored != nullptr && ignored[index] != kOutside;
    const float* own = likelihoods + std::size_t{bin} * atlas.classes;
    float total = 0;
    float within = 0;
    float margin = 0;
    Point<kOutputClasses> class_priors{};
    Point<kOutputClasses> best{};
    std::uint32_t best_labels = 0;
    for (unsigned i = 0; i < local.count; ++i) {
      const unsigned label = local.labels[i];
      const LabelRole role = roles[label];
      const float posterior =
          local.priors[label] * role.weight * (is_ignored ? 1 : own[local.classes[i]]);
      total += posterior;
      within += role.inside * posterior;
      margin += role.margin * posterior;
      VOXSEG_UNROLL
      for (unsigned c = 0; c < kOutputClasses; ++c) {
        class_priors.at[c] += local.priors[label] * role.classes.at[c];
        const float claim = posterior * role.classes.at[c];
        const std::uint32_t won = static_cast<std::uint32_t>(claim > best.at[c]) * 0xFFU << 8 * c;
        best_labels ^= (best_labels ^ label << 8 * c) & won;
        best.at[c] = at_least(claim, best.at[c]);
      }
    }
    const float probability = in_organ != nullptr && within - margin < total
                                  ? near_organ(position, within / total, margin / total)
                                  : within / total;
    inside[index] = is_blank ? 0 : static_cast<std::uint8_t>(rounded_product(probability, 255));
    const std::uint32_t node = nearest_lattice.around(position).nearest();
    VOXSEG_UNROLL
    for (unsigned c = 0; c < kOutputClasses; ++c) {
      const std::uint8_t fallback = nearest[c * nearest_lattice.nodes() + node];
      priors[c * patch.plane + index] =
          static_cast<std::uint8_t>(rounded_product(class_priors.at[c], kCellWeight));
      likeliest[c * patch.plane + index] =
          best.at[c] > 0 ? static_cast<std::uint8_t>(best_labels >> 8 * c) : fallback;
    }
  }
};

void on_cpu(const WeighLabels& op, const Slab& slab);

/// A majority filter: a voxel is in the mask if it and its 26 neighbours, as far as they are not
/// blank, are mostly inside. Blank voxels must be outside the patch's labels.
struct MajorityMask {
  static constexpr const char* kName = "finding the atlas's mask";

  Site steps;
  /// See `WeighLabels`.
  const std::uint8_t* inside;
  /// Blank voxels amid the mask join it too, as scanners round dark fluid down to 0.
  bool fills_blanks;
  /// The samples if they are codes, which hold anything outside. Filled voxels get `zero`.
  std::uint16_t* codes;
  std::uint16_t zero;
  Label* mask;

  [[nodiscard]] static Cost cost() { return {kCubeVoxels * 80, kCubeVoxels * 80}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Site step(Site site, Site offset) const {
    return site + Site{offset.x * steps.x, offset.y * steps.y, offset.z * steps.z};
  }

  /// It also takes at least `least` voxels that are not blank.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_mostly_inside(const Patch& patch, Site site,
                                                         int least) const {
    int lead = 0;
    const bool is_interior = patch.holds(site + steps) && patch.holds(site - steps);
    VOXSEG_UNROLL
    for (int i = 0; i < kCubeVoxels; ++i) {
      const Site other = step(site, cube_offset(i));
      if (!is_interior && !patch.holds(other)) continue;
      const int counts = patch.labels[patch.index(other)] != kOutside ? 1 : 0;
      lead += counts * (2 * inside[patch.index(other)] - 255);
      least -= counts;
    }
    return lead > 0 && least <= 0;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE bool touches_inside(const Patch& patch, Site site) const {
    unsigned sum = 0;
    VOXSEG_UNROLL
    for (int i = 0; i < 4; ++i) {
      const Site other = step(site, face_offset(i));
      sum += patch.holds(other) ? inside[patch.index(other)] : 0;
    }
    return sum > 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const std::uint8_t own = inside[index];
    if (patch.labels[index] != kOutside) {
      mask[index] = own == 255 || (own > 0 && is_mostly_inside(patch, site, 0)) ? 1 : kOutside;
      return;
    }
    // Beside a flat cut, a third of the neighbours are not blank.
    const bool is_filled = fills_blanks && touches_inside(patch, site) &&
                           is_mostly_inside(patch, site, kCubeVoxels / 3 + 1);
    mask[index] = is_filled ? 1 : kOutside;
    if (is_filled && codes != nullptr) codes[index] = zero;
  }
};

void on_cpu(const MajorityMask& op, const Slab& slab);

/// Looks up the structure of the likeliest label of each voxel's class.
struct ChooseStructures {
  static constexpr const char* kName = "naming the structures";

  /// See `WeighLabels`.
  const std::uint8_t* likeliest;
  /// For each label.
  const Label* structures;
  Label* chosen;

  [[nodiscard]] static Cost cost() { return {150, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label own = patch.labels[index];
    chosen[index] =
        own == kOutside ? kOutside : structures[likeliest[(own - 1) * patch.plane + index]];
  }
};

}  // namespace voxseg
