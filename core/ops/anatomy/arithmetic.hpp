// What a registered atlas says of each voxel.
#pragma once

#include "core/math/atlas_cells.hpp"
#include "core/math/prior.hpp"
#include "core/ops/bias/arithmetic.hpp"
#include "core/ops/sample/arithmetic.hpp"

namespace voxseg {

/// The channels, as means over a voxel and its six neighbours. Blank voxels do not count.
struct LocalSamples {
  SampleView samples;
  std::uint32_t channels;
  /// To the neighbours along each axis.
  Site steps;
  /// For each channel, the sample that stands for the value 0.
  Point<kMaxChannels> zeros;

  [[nodiscard]] double cost() const { return 200 + 300.0 * channels; }

  /// It has no data, or is 0 in every channel.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_blank(const Patch& patch, std::uint64_t index) const {
    if (patch.labels[index] == kOutside) return true;
    for (std::uint32_t i = 0; i < channels; ++i) {
      if (samples[i * patch.plane + index] != zeros.at[i]) return false;
    }
    return true;
  }

  /// Less the zeros, of a voxel that is not blank. Returns the first channel's mean deviation.
  VOXSEG_HOST_DEVICE float load(const Patch& patch, Site site, Point<kMaxChannels>& means) const {
    const std::uint64_t centre = patch.index(site);
    std::uint64_t places[kFaces + 1];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
    VOXSEG_UNROLL
    for (int i = 0; i < kFaces; ++i) {
      const Site face = face_offset(i);
      const Site other = site + Site{face.x * steps.x, face.y * steps.y, face.z * steps.z};
      places[i] =
          patch.holds(other) && !is_blank(patch, patch.index(other)) ? patch.index(other) : centre;
    }
    places[kFaces] = centre;
    const auto value = [&](std::uint32_t channel, std::uint64_t index) {
      return bounded(samples[channel * patch.plane + index] - zeros.at[channel], 1e30F);
    };
    for (std::uint32_t channel = 0; channel < channels; ++channel) {
      float sum = 0;
      for (const std::uint64_t index : places) sum += value(channel, index);
      means.at[channel] = sum / (kFaces + 1);
    }
    float deviation = 0;
    for (const std::uint64_t index : places) deviation += fabsf(value(0, index) - means.at[0]);
    return deviation / (kFaces + 1);
  }
};

/// See `Glances` in core/ops/anatomy/anatomy.hpp.
struct Glance : AtVoxels {
  static constexpr const char* kName = "sampling the head";
  static constexpr float kBlank = -1;

  LocalSamples samples;
  float* means;
  float* deviations;

  [[nodiscard]] Cost cost() const { return {500 + 4 * samples.cost(), 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site site = patch.site_of(voxels[item]);
    const bool is_blank = samples.is_blank(patch, patch.index(site));
    Point<kMaxChannels> own;
    deviations[item] = is_blank ? kBlank : samples.load(patch, site, own);
    for (std::uint32_t i = 0; i < samples.channels; ++i)
      means[i * items + item] = is_blank ? 0 : own.at[i];
  }
};

/// CSF, grey and white matter, in the order of their labels.
constexpr unsigned kTissues = 3;

/// What a part of the head counts as.
struct Role {
  /// How likely each tissue's label is for it, if it is labelled at all.
  Point<kTissues> labels;
  /// A factor on its posterior.
  float odds;
  bool is_tissue;
  bool is_outer_csf;
  bool is_deep_grey;
};

/// Writes, for each voxel, what follows from its parts' priors and posteriors.
struct WeighParts {
  static constexpr const char* kName = "applying the atlas";

  LocalSamples samples;
  /// A field for each channel.
  const BiasPolynomial* fields;
  Quantiser quantiser;
  /// For each bin, and then for blank voxels, each part's.
  const float* likelihoods;
  /// From a voxel's indices to the atlas.
  Pose pose;
  Displacement displacement;
  AtlasCells atlas;
  const Role* roles;
  /// A blurred atlas, and for each of its kinds how much of the brain it is. Null keeps all CSF.
  AtlasCells blurred;
  const float* in_brain;
  /// Either may be null. With a mask, only the voxels inside it count.
  const Label* mask;
  const Label* ignored;

  /// The probability of a tissue, in parts of 255.
  std::uint8_t* inside;
  /// For each tissue, its prior.
  PriorCode* priors;
  /// For each tissue, the likeliest part if the voxel gets its label. May be null.
  std::uint8_t* parts;
  /// From this prior on, white matter is plausible.
  float plausible_white;

  [[nodiscard]] Cost cost() const { return {AtlasCells::kSteps + 3000 + 2 * samples.cost(), 200}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE bool has_tissue(std::uint32_t cell) const {
    bool has = false;
    atlas.for_shares(cell, [&](unsigned kind, float /*weight*/) { has |= roles[kind].is_tissue; });
    return has;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t bin_at(const Patch& patch, Site site) const {
    if (samples.is_blank(patch, patch.index(site))) return 1U << quantiser.depth;
    Point<kMaxChannels> means;
    samples.load(patch, site, means);
    for (std::uint32_t i = 0; i < samples.channels; ++i)
      means.at[i] /= bias_at(fields[i].frame, fields[i].coefficients, site + patch.corner);
    return quantiser.bin(means.at);
  }

  /// The parts around a point, each once.
  struct Mix {
    // NOLINTBEGIN(modernize-avoid-c-arrays): std::array is host-only.
    float priors[kMostKinds];
    std::uint8_t kinds[kMostKinds];
    // NOLINTEND(modernize-avoid-c-arrays)
    unsigned count;

    VOXSEG_HOST_DEVICE Mix(const AtlasCells& cells, const Corners& corners) : count(0) {
      std::uint64_t seen = 0;
      for (unsigned i = 0; i < 8; ++i) {
        const float nearness = corners.weight(i) / kFullShare;
        cells.for_shares(corners.node(i), [&](unsigned kind, float weight) {
          if ((seen >> kind & 1) == 0) {
            seen |= std::uint64_t{1} << kind;
            kinds[count++] = static_cast<std::uint8_t>(kind);
            priors[kind] = 0;
          }
          priors[kind] += nearness * weight;
        });
      }
    }
  };

  /// A mask of the brain takes in what the brain encloses, and only the CSF that is close to it.
  [[nodiscard]] VOXSEG_HOST_DEVICE float near_brain(Float3 place, float tissue,
                                                    float outer_csf) const {
    const float nearness = blurred.blend(blurred.lattice.around(place), in_brain);
    const auto ramp = [nearness](float middle) {
      return at_most(at_least(0.5F + 5 * (nearness - middle), 0), 1);
    };
    constexpr float kClose = 0.17F;
    constexpr float kEnclosed = 0.3F;
    return at_least(tissue - outer_csf * (1 - ramp(kClose)), ramp(kEnclosed));
  }

  VOXSEG_HOST_DEVICE void write_nothing(const Patch& patch, std::uint64_t index) const {
    inside[index] = 0;
    for (unsigned t = 0; t < kTissues; ++t) {
      priors[t * patch.plane + index] = 0;
      if (parts != nullptr) parts[t * patch.plane + index] = 0;
    }
  }

  /// The atlas only rules tissues out. Where two are plausible, the intensities alone decide.
  /// `plausibility` is the prior over the least that costs nothing.
  VOXSEG_HOST_DEVICE static PriorCode code_of(float plausibility, float more_bits = 0) {
    constexpr float kLeast = 1e-3F;
    const float bits = more_bits - portable_log2(at_most(plausibility + kLeast, 1));
    return static_cast<PriorCode>(
        rounded_product(at_most(at_least(bits, 0) * kPriorStepsPerBit, kRuledOut - 1), 1));
  }

  /// Deep grey matter goes by its posterior `deep`, and the rest by their priors.
  VOXSEG_HOST_DEVICE void write_priors(const Patch& patch, std::uint64_t index,
                                       Point<kTissues> labels, float deep) const {
    constexpr float kPlausibleCsf = 0.3F;
    constexpr float kPlausibleGrey = 0.1F;
    // Grey becomes plausible between posteriors of 0.2 and 0.4, and white unlikely from 0.45.
    const float for_grey = 5 * at_least(deep - 0.2F, 0);
    const float bits_against_white = 42 * at_least(deep - 0.45F, 0);
    priors[index] = code_of(labels.at[0] / kPlausibleCsf);
    priors[patch.plane + index] = code_of(labels.at[1] / kPlausibleGrey + for_grey);
    priors[2 * patch.plane + index] = code_of(labels.at[2] / plausible_white, bits_against_white);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (mask != nullptr ? mask[index] == kOutside || patch.labels[index] == kOutside
                        : samples.is_blank(patch, index))
      return write_nothing(patch, index);
    const Float3 place = displacement(pose(Float3::at(site + patch.corner)));
    const Corners corners = atlas.lattice.around(place);
    if (mask == nullptr && !has_tissue(corners.nearest())) return write_nothing(patch, index);

    const Mix mix(atlas, corners);
    const bool is_ignored = ignored != nullptr && ignored[index] != kOutside;
    const float* own = likelihoods + std::size_t{bin_at(patch, site)} * atlas.kinds;
    float total = 0;
    float tissue = 0;
    float outer = 0;
    float deep = 0;
    Point<kTissues> labels{};
    Point<kTissues> best{};
    std::uint32_t best_parts = 0;
    for (unsigned i = 0; i < mix.count; ++i) {
      const unsigned kind = mix.kinds[i];
      const Role role = roles[kind];
      const float posterior = mix.priors[kind] * role.odds * (is_ignored ? 1 : own[kind]);
      total += posterior;
      tissue += role.is_tissue ? posterior : 0;
      outer += role.is_outer_csf ? posterior : 0;
      deep += role.is_deep_grey ? posterior : 0;
      VOXSEG_UNROLL
      for (unsigned t = 0; t < kTissues; ++t) {
        if (!role.is_deep_grey) labels.at[t] += mix.priors[kind] * role.labels.at[t];
        // A part of another tissue is taken only where there is none of this one.
        const float claim = role.is_tissue ? posterior * (role.labels.at[t] + 1e-6F) : 0;
        if (claim <= best.at[t]) continue;
        best.at[t] = claim;
        best_parts = (best_parts & ~(0xFFU << 8 * t)) | kind << 8 * t;
      }
    }
    const float share = in_brain != nullptr && tissue - outer < total
                            ? near_brain(place, tissue / total, outer / total)
                            : tissue / total;
    inside[index] = static_cast<std::uint8_t>(rounded_product(share, 255));
    write_priors(patch, index, labels, deep / total);
    for (unsigned t = 0; parts != nullptr && t < kTissues; ++t)
      parts[t * patch.plane + index] = static_cast<std::uint8_t>(best_parts >> 8 * t);
  }
};

/// A voxel is inside if it and its 26 neighbours, where they are not blank, are mostly tissue.
/// Blank voxels must be outside the patch's labels.
struct FindBrain {
  static constexpr const char* kName = "finding the brain";

  Site steps;
  const std::uint8_t* inside;
  /// Blank voxels amid tissue are inside too. Scanners round dark CSF down to 0.
  bool fills_blanks;
  /// The samples if they are codes, which hold anything outside. Such voxels get the least.
  std::uint16_t* codes;
  Label* mask;

  [[nodiscard]] static Cost cost() { return {kCubeVoxels * 80, kCubeVoxels * 80}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Site step(Site site, Site offset) const {
    return site + Site{offset.x * steps.x, offset.y * steps.y, offset.z * steps.z};
  }

  /// And at least so many are not blank.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_mostly_tissue(const Patch& patch, Site site,
                                                         int least) const {
    int lead = 0;
    for (int i = 0; i < kCubeVoxels; ++i) {
      const Site other = step(site, cube_offset(i));
      if (patch.label(other) == kOutside) continue;
      lead += 2 * inside[patch.index(other)] - 255;
      --least;
    }
    return lead > 0 && least <= 0;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE bool touches_tissue(const Patch& patch, Site site) const {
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
      mask[index] = own == 255 || (own > 0 && is_mostly_tissue(patch, site, 0)) ? 1 : kOutside;
      return;
    }
    // Beside a flat cut, a third of the neighbours are not blank.
    const bool is_filled = fills_blanks && touches_tissue(patch, site) &&
                           is_mostly_tissue(patch, site, kCubeVoxels / 3 + 1);
    mask[index] = is_filled ? 1 : kOutside;
    if (is_filled && codes != nullptr) codes[index] = 0;
  }
};

/// Gives each voxel the part that goes with its label, by that part's index in `indices`.
struct ChooseParts {
  static constexpr const char* kName = "naming the structures";

  const std::uint8_t* parts;
  /// For each tissue and part.
  const std::uint8_t* indices;
  Label* chosen;

  [[nodiscard]] static Cost cost() { return {150, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label label = patch.labels[index];
    chosen[index] =
        label == kOutside
            ? kOutside
            : indices[(label - 1) * kMostKinds + parts[(label - 1) * patch.plane + index]];
  }
};

}  // namespace voxseg
