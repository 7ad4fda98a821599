// Filters on a volume of levels: a channel in 12 bits, with 0 for the voxels outside.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

using Level = std::uint16_t;
constexpr std::size_t kLevels = 4096;
constexpr Level kHighestLevel = kLevels - 1;

/// To offset + scale * sample, plus `label_step` for each of the label's units.
struct ToLevels {
  static constexpr const char* kName = "the conversion to levels";

  SampleView samples;
  float offset;
  float scale;
  std::int32_t label_step;
  Level* levels;

  [[nodiscard]] static Cost cost() { return {120, 120}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const float level = at_most(at_least(fmaf(samples[index], scale, offset), 1), kHighestLevel);
    const Label label = patch.labels[index];
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is at least 1.
    const auto rounded = static_cast<std::int32_t>(level + 0.5F);
    levels[index] =
        static_cast<Level>((rounded + label_step * label) & (label != kOutside ? ~0 : 0));
  }
};

/// The weights add up to 2^shift, which is at most 16.
struct Blur {
  unsigned shift;

  VOXSEG_HOST_DEVICE static Level add(Level sum, Level /*own*/, Level other, Level weight) {
    return static_cast<Level>(sum + weight * other);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Level finish(Level sum, Level own) const {
    const auto mean = static_cast<Level>((sum + (1U << shift >> 1)) >> shift);
    return own == 0 ? 0 : mean;
  }
};

/// 1 where a tap differs from the voxel by more than a quarter of its height above `base`.
struct Contrast {
  /// The weight of a tap that does not count if it is lower. The others have 0.
  static constexpr Level kOnlyHigher = kHighestLevel;

  Level base;

  VOXSEG_HOST_DEVICE static Level higher(Level a, Level b) { return a > b ? a : b; }

  VOXSEG_HOST_DEVICE static Level add(Level most, Level own, Level other, Level weight) {
    const Level floor = other | weight;
    const Level low = floor < own ? floor : own;
    return higher(most, static_cast<Level>(higher(own, other) - low));
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Level finish(Level most, Level own) const {
    return 4 * most + base > own ? 1 : 0;
  }
};

/// A tap that is outside has the voxel's own level.
template <class Rule>
struct Filter {
  static constexpr const char* kName = "filtering";

  Rule rule;
  const Level* levels;
  const Tap<Level>* taps;
  std::uint32_t tap_count;
  Level* filtered;

  [[nodiscard]] Cost cost() const { return {100 + 50.0 * tap_count, 100 + 50.0 * tap_count}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const Level own = levels[patch.index(site)];
    Level held = 0;
    for (std::uint32_t i = 0; i < tap_count; ++i) {
      const Site at = site + taps[i].offset;
      const Level other = patch.holds(at) ? levels[patch.index(at)] : 0;
      held = Rule::add(held, own, other != 0 ? other : own, taps[i].weight);
    }
    filtered[patch.index(site)] = rule.finish(held, own);
  }
};

template <class Rule>
void on_cpu(const Filter<Rule>& op, const Slab& slab);

}  // namespace voxseg
