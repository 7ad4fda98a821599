// Bayes's rule at one voxel, under a generative model of three classes that an atlas places.
//
// A voxel is pure, or a mix of two classes (a mixel: Choi, Haynor and Kim 1991; Van Leemput et al.
// 2003), or fits no class (Van Leemput et al. 2001). With the atlas's priors p, its samples y have
// the density
//
//   sum over classes a of  p_a^2 N(y; m_a, S)
//   + mixing times the sum over pairs of  p_a p_b  integral of N(y; m_a + f (m_b - m_a), S) df
//   + (p_outlier + p_lesion shape(y)) uniform(y)
//
// where f runs from 0 to 1, and S is diagonal. The first class is a fluid, whose pure weight gains
// a constant, as a cavity may lie anywhere. For a `mixing` of 2, the weights are those of two
// halves of a voxel that the atlas fills independently. A mix counts for the class that fills most
// of it. Both classes give it the same weight, so where the contrast is clear a border lies
// half-way between two means, wherever the atlas expected it. Where the contrast is weak the
// components overlap, and the priors decide.
//
// A class's mean m is that of its likeliest label at the voxel, so that a class may look different
// in different structures.
#pragma once

#include "core/math/gaussian.hpp"
#include "core/math/mixed_voxels.hpp"
#include "core/math/neighbourhood.hpp"
#include "core/math/prior.hpp"
#include "core/ops/atlas_posteriors/arithmetic.hpp"
#include "core/ops/registration/arithmetic.hpp"
#include "core/ops/shared_memory.hpp"

namespace voxseg {

/// The logistic function that is closest to a Gaussian's cumulative distribution, at a deviation
/// whose square is in bits.
VOXSEG_HOST_DEVICE float cumulative(float deviation) {
  constexpr float kSlope = 1.702F * static_cast<float>(kLog2E) / kBitsPerSd;
  return 1 / (1 + portable_exp2(at_most(-kSlope * deviation, 40)));
}

/// A soft threshold on a sample. With a slope of 0 it is 1/2 everywhere.
struct Ramp {
  float middle = 0;
  float slope = 0;

  VOXSEG_HOST_DEVICE float operator()(float sample) const {
    return cumulative(slope * (sample - middle));
  }
};

/// One channel's factor in a lesion's shape. Where its ramps are not set, it says nothing.
struct LesionShape {
  /// A usual lesion begins here, and its shape then rises to `factor`.
  Ramp from = {};
  float factor = 2;
  /// What that is where the sample is missing.
  float unseen = 1;
  /// No lesion of any kind goes beyond this.
  Ramp to = {};
};

/// In sample units.
struct MixelChannel {
  /// kBitsPerSd over the standard deviation.
  float scale = 1;
  /// A sample beyond it counts as its end.
  Window window = {};
  /// A sample within it stands for no data.
  Window missing = {1, 0};
  /// Minus log2 of the uniform density, relative to a Gaussian's at its mean.
  float uniform_bits = 0;
  /// The standard deviation of a mix's fraction in this channel, about that in the others. A head
  /// moves between scans, and their slices differ.
  float fraction_sd = 0;
  LesionShape lesion = {};
};

/// What an atlas's label is to the model, as a label of one class.
struct MixelLabel {
  /// The index of its mean.
  std::uint32_t component;
  /// A factor on the class's prior.
  float weight;
  /// p_outlier and p_lesion gain this much times the class's prior.
  float outliers;
  float lesions = 0;
  /// p_lesion gains this much times that prior's square, which is large only deep within a class.
  float deep_lesions = 0;
  /// p_lesion also gains this much times the prior, for healthy tissue that looks like a lesion.
  float variants = 0;
};

struct MixelPriors {
  /// They are added to the classes' priors, so that a clear sample can overrule a misplaced atlas.
  Point<kOutputClasses> floors;
  /// It is added to the weight of the first class's pure voxels, which may turn up anywhere.
  float cavities;
  float mixing;
  /// For the pairs of classes a and a + 1, and then for the last with the first: the f from which a
  /// mix counts for the second class.
  Point<kOutputClasses> borders = {};
  /// p_outlier gains this much times the prior of what is in no class, and is at least the second.
  float foreign_outliers;
  float least_outliers;
  /// p_lesion is at least this, and a lesion's shape at least the second.
  float least_lesions = 0;
  float least_shape = 0;
  /// `deep_lesions` are halved so many times where the second class's prior is 1.
  float lesion_depth = 0;
  /// The classes' priors are raised to this power.
  float exponent;
};

/// The components' weights at one voxel. They add up to `total`.
struct MixelPosteriors {
  Point<kOutputClasses> pure;
  /// For each pair: where its first class fills most of the voxel, and where its second does.
  Point<kOutputClasses> firsts;
  Point<kOutputClasses> seconds;
  /// The second's fraction that fits the samples best.
  Point<kOutputClasses> parts;
  /// It counts for the first class.
  float outlier;
  float lesion;
  /// The part of `lesion` that is no normal variant.
  float true_lesion;
  /// The shares in which a lesion counts for the other two, by their priors.
  Point<kOutputClasses> places;
  float total;
  /// `total` is the density times 2 to this power.
  float offset;

  VOXSEG_HOST_DEVICE static unsigned next(unsigned a) { return a + 1 < kOutputClasses ? a + 1 : 0; }
  VOXSEG_HOST_DEVICE static unsigned previous(unsigned a) { return next(next(a)); }

  /// The weight of a class filling most of the voxel.
  [[nodiscard]] VOXSEG_HOST_DEVICE float of_class(unsigned a) const {
    return pure.at[a] + firsts.at[a] + seconds.at[previous(a)] +
           (a == 0 ? outlier : lesion * places.at[a]);
  }
};

/// The model, and the voxels that it is applied to: a slab's, or those of a sample.
struct Mixels {
  const MixelChannel* channels;
  std::uint32_t channel_count;
  /// For each component, in each channel.
  const float* means;
  /// For each class, `label_count` of them.
  const MixelLabel* label_table;
  std::uint32_t label_count;
  MixelPriors rule;

  /// A volume for each channel; and for each class its prior and its label, as `WeighLabels` gives.
  const float* samples;
  const std::uint8_t* priors;
  const std::uint8_t* likeliest;
  std::uint64_t plane;

  [[nodiscard]] double steps() const { return 1500 + 250.0 * channel_count; }

  [[nodiscard]] VOXSEG_HOST_DEVICE const MixelLabel& label(unsigned a, std::uint64_t index) const {
    return label_table[a * label_count + likeliest[a * plane + index]];
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE float prior(unsigned a, std::uint64_t index) const {
    return static_cast<float>(priors[a * plane + index]) * (1.0F / kCellWeight);
  }

  /// How the samples lie against the classes' means.
  struct Deviations {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array is host-only.
    Mix mixes[kOutputClasses];
    /// For each class: the squared distance from its mean, in bits.
    Point<kOutputClasses> pure{};
    /// For each pair: the factor by which `fraction_sd` lowers the peak of its density.
    Point<kOutputClasses> peaks{{1, 1, 1}};
    float uniform_bits = 0;
    float lesion_shape = 1;
    float lesion_bound = 1;
  };

  [[nodiscard]] VOXSEG_HOST_DEVICE Deviations deviations(std::uint64_t index) const {
    Deviations found;
    for (std::uint32_t i = 0; i < channel_count; ++i) {
      const MixelChannel& channel = channels[i];
      const float given = samples[i * plane + index];
      const float sample = clamp_to(channel.window, given);
      const bool is_missing = channel.missing.holds(given);
      const LesionShape& lesion = channel.lesion;
      const float shape = is_missing ? lesion.unseen : lesion.factor * lesion.from(sample);
      found.lesion_shape = at_most(at_least(found.lesion_shape * shape, 1e-9F), 1e3F);
      if (is_missing) continue;
      if (lesion.to.slope != 0) found.lesion_bound *= lesion.to(sample);
      Point<kOutputClasses> z;
      VOXSEG_UNROLL
      for (unsigned a = 0; a < kOutputClasses; ++a) {
        const float mean = means[label(a, index).component * channel_count + i];
        z.at[a] = bounded((sample - mean) * channel.scale, 1e3F);
      }
      VOXSEG_UNROLL
      for (unsigned a = 0; a < kOutputClasses; ++a) {
        const float other = z.at[MixelPosteriors::next(a)];
        const float blur = channel.fraction_sd * (z.at[a] - other) / kBitsPerSd;
        const float narrowing = blur == 0 ? 1 : 1 / sqrtf(1 + blur * blur);
        // Another fraction cannot explain a sample beyond both means.
        const float beyond =
            blur == 0 ? 0
                      : at_least(at_most(z.at[a], other), 0) + at_most(at_least(z.at[a], other), 0);
        found.mixes[a].add(narrowing * (z.at[a] - beyond), narrowing * (other - beyond));
        found.mixes[a].pure += beyond * beyond;
        found.peaks.at[a] *= narrowing;
        found.pure.at[a] += z.at[a] * z.at[a];
      }
      found.uniform_bits += channel.uniform_bits;
    }
    return found;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE MixelPosteriors posteriors(std::uint64_t index) const {
    MixelPosteriors found;
    const float foreign = at_least(1 - prior(0, index) - prior(1, index) - prior(2, index), 0);
    float outliers = rule.least_outliers + rule.foreign_outliers * foreign;
    float lesions = rule.least_lesions;
    float variants = 0;
    const float depth = portable_exp2(-rule.lesion_depth * prior(1, index));
    Point<kOutputClasses> p;
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      const MixelLabel& own = label(a, index);
      const float given = prior(a, index);
      outliers += own.outliers * given;
      lesions += (own.lesions + own.deep_lesions * depth * given) * given;
      variants += own.variants * given;
      p.at[a] = own.weight * (a == 0 ? given + foreign : given) + rule.floors.at[a];
      if (rule.exponent != 1) p.at[a] = portable_power(p.at[a], rule.exponent);
    }
    const float unit = 1 / (p.at[0] + p.at[1] + p.at[2]);
    const float place = (prior(1, index) + rule.floors.at[1]) /
                        (prior(1, index) + prior(2, index) + rule.floors.at[1] + rule.floors.at[2]);
    found.places = {{0, place, 1 - place}};

    const Deviations z = deviations(index);
    // Two means that coincide would leave a segment without a direction.
    constexpr float kLeastSpan = 0.01F;
    Point<kOutputClasses> lengths;
    Point<kOutputClasses> alongs;
    Point<kOutputClasses> acrosses;
    found.offset = z.uniform_bits;
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      p.at[a] *= unit;
      lengths.at[a] = sqrtf(z.mixes[a].span + kLeastSpan);
      alongs.at[a] = z.mixes[a].along / lengths.at[a];
      acrosses.at[a] = at_least(z.mixes[a].pure - alongs.at[a] * alongs.at[a], 0);
      found.offset = at_most(acrosses.at[a], found.offset);
    }
    const float uniform = portable_exp2(found.offset - z.uniform_bits);
    found.outlier = outliers * uniform;
    found.true_lesion = lesions * (z.lesion_shape + rule.least_shape) * z.lesion_bound * uniform;
    found.lesion = found.true_lesion + variants * z.lesion_shape * uniform;
    found.total = found.outlier + found.lesion;
    // The integral of 2^(-x^2).
    constexpr float kGaussianArea = 2.1289F;
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      found.pure.at[a] = (p.at[a] * p.at[a] + (a == 0 ? rule.cavities : 0)) *
                         portable_exp2(found.offset - z.pure.at[a]);
      const float weight = rule.mixing * p.at[a] * p.at[MixelPosteriors::next(a)] *
                           portable_exp2(found.offset - acrosses.at[a]) * z.peaks.at[a] *
                           kGaussianArea / lengths.at[a];
      const float middle = cumulative(alongs.at[a] - lengths.at[a] * rule.borders.at[a]);
      found.firsts.at[a] = weight * at_least(cumulative(alongs.at[a]) - middle, 0);
      found.seconds.at[a] = weight * at_least(middle - cumulative(alongs.at[a] - lengths.at[a]), 0);
      found.parts.at[a] = z.mixes[a].part();
      found.total += found.pure.at[a] + found.firsts.at[a] + found.seconds.at[a];
    }
    return found;
  }
};

/// The E-step on a sample of voxels. An item is one of them.
struct MixelEStep : Tallying {
  static constexpr const char* kName = "the E-step of the mixel model";

  /// The first counters sum the log2 density, and the posteriors of the outliers and the lesions.
  static constexpr unsigned kBits = 0;
  static constexpr unsigned kOutliers = 1;
  static constexpr unsigned kLesions = 2;
  /// This one sums the posterior of the likeliest class.
  static constexpr unsigned kCertainty = 3;
  /// Then each component has three for each channel: the sums of r, r z and r z^2, for the
  /// posterior r of a pure voxel and its deviation z.
  static constexpr unsigned kMoments = 4;

  Mixels mixels;
  /// For each voxel: its component if it is probably pure, and else kNoClass.
  std::uint8_t* components;

  [[nodiscard]] Cost cost() const { return {mixels.steps() + 2000.0 * mixels.channel_count, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    const MixelPosteriors found = mixels.posteriors(item);
    tally(kBits, tallied(portable_log2(found.total) - found.offset));
    tally(kOutliers, tallied(found.outlier / found.total));
    tally(kLesions, tallied(found.true_lesion / found.total));
    const float best = at_least(found.of_class(0), at_least(found.of_class(1), found.of_class(2)));
    tally(kCertainty, tallied(best / found.total));
    components[item] = kNoClass;
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      const float share = found.pure.at[a] / found.total;
      const std::uint32_t component = mixels.label(a, item).component;
      if (share > 0.5F) components[item] = static_cast<std::uint8_t>(component);
      for (std::uint32_t i = 0; i < mixels.channel_count && share > 1 / kTallyUnit; ++i) {
        const float sample = mixels.samples[i * mixels.plane + item];
        if (mixels.channels[i].missing.holds(sample)) continue;
        // What lies far beyond the window would drag the mean.
        constexpr float kMostDeviation = 4;
        const std::uint32_t entry = component * mixels.channel_count + i;
        const float z =
            bounded((sample - mixels.means[entry]) * mixels.channels[i].scale, kMostDeviation);
        tally(kMoments + 3 * entry, tallied(share));
        tally(kMoments + 3 * entry + 1, tallied(share * z));
        tally(kMoments + 3 * entry + 2, tallied(share * z * z));
      }
    }
  }
};

/// The code of a lesion's log2 odds: kEvenOdds, and so many steps for each bit.
constexpr float kEvenOdds = 128;
constexpr float kOddsStepsPerBit = 8;

/// Gives each voxel the cost of each class, which is minus log2 of its posterior, and the odds that
/// it is a lesion. All is 0 outside.
struct MixelCosts {
  static constexpr const char* kName = "the costs of the mixel model";

  Mixels mixels;
  PriorCode* costs;
  std::uint8_t* lesion_odds;

  [[nodiscard]] Cost cost() const { return {mixels.steps() + 200, 100}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (patch.labels[index] == kOutside) {
      for (unsigned a = 0; a < kOutputClasses; ++a) costs[a * patch.plane + index] = 0;
      lesion_odds[index] = 0;
      return;
    }
    const MixelPosteriors found = mixels.posteriors(index);
    const auto log2_share = [&](float weight) {
      return portable_log2(weight / found.total + 0x1p-20F);
    };
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a)
      costs[a * patch.plane + index] = code_of_bits(-log2_share(found.of_class(a)));
    const float bits = log2_share(found.true_lesion) - log2_share(found.total - found.true_lesion);
    lesion_odds[index] = static_cast<std::uint8_t>(
        rounded_product(at_most(at_least(kEvenOdds + kOddsStepsPerBit * bits, 0), 255), 1));
  }
};

/// Where the samples say nothing of the class, its cost becomes that of its prior alone.
struct CostsByPlace {
  static constexpr const char* kName = "the costs of lesions";
  /// The values of `marks`. In a lesion that the model has found, the first class is ruled out.
  static constexpr Label kFound = 2;
  static constexpr Label kGiven = 3;

  const Label* marks;
  const std::uint8_t* priors;
  /// A factor on each class's prior.
  Point<kOutputClasses> weights;
  PriorCode* costs;

  [[nodiscard]] static Cost cost() { return {200, 50}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (marks[index] < kFound) return;
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      const float prior = weights.at[a] * static_cast<float>(priors[a * patch.plane + index]);
      costs[a * patch.plane + index] =
          a == 0 && marks[index] == kFound
              ? kRuledOut
              : code_of_bits(-portable_log2((prior + 1) / (weights.at[a] * kCellWeight + 1)));
    }
  }
};

/// The posterior mean of the part of a voxel that each class fills, given its neighbours' labels.
struct MixelFractions {
  static constexpr const char* kName = "the fractions of the mixel model";
  static constexpr int kReach = 1;

  Mixels mixels;
  NeighbourWeights weights;
  /// See `SweepRule`.
  float coupling;
  /// See `CostsByPlace`. A lesion is all of its label's class.
  const Label* marks;
  /// For each class, which of the volumes is its own, or `kNoPlace`.
  const std::uint8_t* places;
  float* fractions;

  [[nodiscard]] Cost cost() const { return {mixels.steps() + 1500, 150}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Point<kOutputClasses> split(const Patch& patch,
                                                               Site site) const {
    const MixelPosteriors found = mixels.posteriors(patch.index(site));
    const Neighbourhood neighbours(patch, site, weights);
    Point<kOutputClasses> supports;
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a)
      supports.at[a] = coupling * static_cast<float>(neighbours.support(a + 1));
    const float most = at_least(supports.at[0], at_least(supports.at[1], supports.at[2]));
    Point<kOutputClasses> sums{};
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      const unsigned b = MixelPosteriors::next(a);
      // The Potts energy of a mix lies between those of its two classes.
      const auto add = [&](float weight, float part) {
        const float own =
            weight *
            portable_exp2(fmaf(part, supports.at[b] - supports.at[a], supports.at[a]) - most);
        sums.at[a] += own * (1 - part);
        sums.at[b] += own * part;
      };
      add(found.pure.at[a] + (a == 0 ? found.outlier : found.lesion * found.places.at[a]), 0);
      add(found.firsts.at[a], at_most(found.parts.at[a], 0.5F));
      add(found.seconds.at[a], at_least(found.parts.at[a], 0.5F));
    }
    return sums;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label label = patch.labels[index];
    const bool is_mixed = label != kOutside && marks[index] < CostsByPlace::kFound;
    const Point<kOutputClasses> sums = is_mixed ? split(patch, site) : Point<kOutputClasses>{};
    const float total = sums.at[0] + sums.at[1] + sums.at[2];
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      if (places[a] == kNoPlace) continue;
      fractions[places[a] * patch.plane + index] =
          total > 1e-30F ? sums.at[a] / total : (label == a + 1 ? 1.0F : 0.0F);
    }
  }
};

/// Sums one class's fractions, outside lesions, in a counter for each of its likeliest labels. An
/// item is a run of voxels along a row, which mostly has few labels.
struct SumFractions : OverItems {
  static constexpr const char* kName = "summing the fractions";
  static constexpr std::int32_t kRunVoxels = 32;

  const float* fractions;
  const std::uint8_t* likeliest;
  const Label* marks;
  std::int64_t* counters;

  [[nodiscard]] static Cost cost() { return {kRunVoxels * 400, 0}; }
  VOXSEG_HOST_DEVICE static std::int32_t runs(std::int32_t width) {
    return (width + kRunVoxels - 1) / kRunVoxels;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const std::uint64_t row = item / runs(patch.size.x) * patch.pitch;
    const auto first = static_cast<std::int32_t>(item % runs(patch.size.x)) * kRunVoxels;
    std::uint8_t label = 0;
    std::int64_t sum = 0;
    for (std::int32_t x = first; x < first + kRunVoxels && x < patch.size.x; ++x) {
      if (marks[row + x] == kOutside || marks[row + x] >= CostsByPlace::kFound) continue;
      if (likeliest[row + x] != label) {
        add_shared(counters + label, sum);
        label = likeliest[row + x];
        sum = 0;
      }
      sum += tallied(fractions[row + x]);
    }
    add_shared(counters + label, sum);
  }
};

}  // namespace voxseg
