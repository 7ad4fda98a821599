// The operations that apply the model of posteriors.hpp: its E-step, its costs and its fractions.
#pragma once

#include "core/math/neighbourhood.hpp"
#include "core/math/prior.hpp"
#include "core/ops/mixels/posteriors.hpp"
#include "core/ops/registration/arithmetic.hpp"
#include "core/ops/shared_memory.hpp"

namespace voxseg {

/// The E-step on a sample of voxels. An item is one of them.
struct MixelEStep : Tallying {
  static constexpr const char* kName = "the E-step of the mixel model";

  /// The first counters sum the log2 density, and the posteriors of the lesions.
  static constexpr unsigned kBits = 0;
  static constexpr unsigned kLesions = 1;
  /// This one sums the posterior of the likeliest class.
  static constexpr unsigned kCertainty = 2;
  /// Then each component has three for each channel: the sums of r, r z and r z^2, for the
  /// posterior r of a pure voxel and its deviation z.
  static constexpr unsigned kMoments = 3;

  Mixels mixels;
  /// For each voxel: its component if it is probably pure, and else kNoClass.
  std::uint8_t* components;

  [[nodiscard]] Cost cost() const { return {mixels.steps() + 2000.0 * mixels.channel_count, 0}; }

  template <class Tally>
  VOXSEG_HOST_DEVICE void operator()(std::uint64_t item, const Tally& tally) const {
    const MixelPosteriors found = mixels.posteriors(item);
    tally(kBits, tallied(portable_log2(found.total) - found.offset));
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

  VOXSEG_HOST_DEVICE static float log2_share(const MixelPosteriors& found, float weight) {
    return portable_log2(weight / found.total + 0x1p-20F);
  }
  VOXSEG_HOST_DEVICE static PriorCode cost_of(const MixelPosteriors& found, unsigned a) {
    return code_of_bits(-log2_share(found, found.of_class(a)));
  }
  VOXSEG_HOST_DEVICE static std::uint8_t odds_of(const MixelPosteriors& found) {
    const float bits =
        log2_share(found, found.true_lesion) - log2_share(found, found.total - found.true_lesion);
    return static_cast<std::uint8_t>(
        rounded_product(at_most(at_least(kEvenOdds + kOddsStepsPerBit * bits, 0), 255), 1));
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    if (patch.labels[index] == kOutside) {
      for (unsigned a = 0; a < kOutputClasses; ++a) costs[a * patch.plane + index] = 0;
      lesion_odds[index] = 0;
      return;
    }
    const MixelPosteriors found = mixels.posteriors(index);
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a)
      costs[a * patch.plane + index] = cost_of(found, a);
    lesion_odds[index] = odds_of(found);
  }
};

void on_cpu(const MixelCosts& op, const Slab& slab);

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
    return sums_of(found, supports);
  }

  /// They are in proportion to the fractions. The classes' `supports` are in bits.
  VOXSEG_HOST_DEVICE static Point<kOutputClasses> sums_of(const MixelPosteriors& found,
                                                          Point<kOutputClasses> supports) {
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

  /// Without sums, the label's class fills the voxel.
  VOXSEG_HOST_DEVICE static float fraction_of(Point<kOutputClasses> sums, unsigned a, Label label) {
    const float total = sums.at[0] + sums.at[1] + sums.at[2];
    return total > 1e-30F ? sums.at[a] / total : (label == a + 1 ? 1.0F : 0.0F);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const Label label = patch.labels[index];
    const bool is_mixed = label != kOutside && marks[index] < CostsByPlace::kFound;
    const Point<kOutputClasses> sums = is_mixed ? split(patch, site) : Point<kOutputClasses>{};
    VOXSEG_UNROLL
    for (unsigned a = 0; a < kOutputClasses; ++a) {
      if (places[a] == kNoPlace) continue;
      fractions[places[a] * patch.plane + index] = fraction_of(sums, a, label);
    }
  }
};

void on_cpu(const MixelFractions& op, const Slab& slab);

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
