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
#include "core/ops/atlas_posteriors/arithmetic.hpp"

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

}  // namespace voxseg
