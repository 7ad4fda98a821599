// Filters on a volume of levels: a channel in 12 bits, with 0 for the voxels outside.
#pragma once

#include "core/ops/region/arithmetic.hpp"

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

  [[nodiscard]] static Cost cost() { return {60, 60}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Level level_of(float sample, Label label) const {
    const float level = at_most(at_least(fmaf(sample, scale, offset), 1), kHighestLevel);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is at least 1.
    const auto rounded = static_cast<std::int32_t>(level + 0.5F);
    return static_cast<Level>((rounded + label_step * label) & (label != kOutside ? ~0 : 0));
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    levels[index] = level_of(samples[index], patch.labels[index]);
  }
};

void on_gpu(const ToLevels& op, const Slab& slab);

/// The binomial filter (1, 2, 1) / 4 along an axis. A neighbour that is outside has the voxel's own
/// level.
struct Blur {
  static constexpr const char* kName = "blurring";

  const Level* levels;
  /// One voxel along the axis.
  Site step;
  Level* blurred;

  [[nodiscard]] static Cost cost() { return {60, 60}; }

  VOXSEG_HOST_DEVICE static Level mean_of(Level before, Level own, Level after) {
    const auto sum =
        static_cast<Level>((before != 0 ? before : own) + 2 * own + (after != 0 ? after : own) + 2);
    return own == 0 ? 0 : sum >> 2;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const auto level = [&](Site at) -> Level {
      return patch.holds(at) ? levels[patch.index(at)] : 0;
    };
    blurred[patch.index(site)] = mean_of(level(site + Site{-step.x, -step.y, -step.z}),
                                         levels[patch.index(site)], level(site + step));
  }
};

void on_cpu(const Blur& op, const Slab& slab);
void on_gpu(const Blur& op, const Slab& slab);

/// A voxel's height above `base`, divided by `divisor`.
struct Excess {
  Level base;
  std::int32_t divisor;
};

/// Those of a region's voxels that a voxel at one of the offsets exceeds by more than `least`.
struct SelectExceeded : OverWords {
  static constexpr const char* kName = "selecting by contrast";

  const Word* bits;
  const Level* levels;
  const Site* offsets;
  std::uint32_t offset_count;
  Excess least;
  Word* selected;

  [[nodiscard]] Cost cost() const { return {kWordVoxels * (100 + 50.0 * offset_count), 0}; }

  /// `highest` is at least the voxel's own level.
  [[nodiscard]] VOXSEG_HOST_DEVICE Word bit_of(Level own, Level highest) const {
    return least.divisor * (highest - own) + least.base > own ? 1 : 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    Word found = 0;
    for (Word word = bits[first_word + item]; word != 0; word &= word - 1) {
      const Site site = site_of(patch, first_word + item) + Site{lowest_bit(word), 0, 0};
      const Level own = levels[patch.index(site)];
      Level highest = own;
      for (std::uint32_t i = 0; i < offset_count; ++i) {
        const Site at = site + offsets[i];
        const Level other = patch.holds(at) ? levels[patch.index(at)] : 0;
        highest = other > highest ? other : highest;
      }
      found |= bit_of(own, highest) << lowest_bit(word);
    }
    selected[first_word + item] = found;
  }
};

void on_cpu(const SelectExceeded& op, const Slab& slab);

}  // namespace voxseg
