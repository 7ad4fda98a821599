// Voxels that hold two tissues. Their samples lie on the line between the tissues' means.
#pragma once

#include "core/math/patch.hpp"

namespace voxseg {

/// It is small enough to be squared.
constexpr float kMostMixingDeviation = 1e15F;

/// Component i of a voxel's deviation from a label's class.
VOXSEG_HOST_DEVICE float mixing_deviation(const TermTable& terms, std::uint32_t label,
                                          const Point<kMaxChannels>& x, unsigned i) {
  return bounded(deviation(terms, label - 1, x, i), kMostMixingDeviation);
}

/// A voxel against the line from one class's mean to another's. The classes have one covariance.
/// Squares are in bits.
struct Mix {
  /// With each channel in turn: the voxel's deviations from the two classes.
  VOXSEG_HOST_DEVICE void add(float from, float to) {
    const float step = from - to;
    pure = fmaf(from, from, pure);
    along = fmaf(from, step, along);
    span = fmaf(step, step, span);
  }

  /// The part of the voxel that is the second class, by its samples alone.
  [[nodiscard]] VOXSEG_HOST_DEVICE float part() const {
    return at_most(at_least(along / at_least(span, 1e-20F), 0), 1);
  }
  /// By how much less the voxel costs with such a part than as the first class alone.
  [[nodiscard]] VOXSEG_HOST_DEVICE float gain(float part) const {
    return part * fmaf(-part, span, 2 * along);
  }

  /// The voxel's squared distance from the first class.
  float pure = 0;
  float along = 0;
  /// The squared distance between the classes.
  float span = 0;
};

/// A class that a voxel might be mixed with.
struct Partner {
  float score;
  std::uint32_t label;
  float part;

  [[nodiscard]] VOXSEG_HOST_DEVICE bool beats(const Partner& other) const {
    return score < other.score || (score == other.score && label < other.label);
  }
};

/// What the operations on mixed voxels start from.
struct MixedVoxels {
  ClampedSamples samples;
  /// The pure classes.
  TermTable terms;

  /// The steps (core/device/cost.hpp) of a Mix.
  [[nodiscard]] double mix_steps() const { return 16.0 * terms.stride(); }
};

/// The threads that work on one voxel. This is one alone; with many channels and classes a GPU
/// gives a voxel a whole block (cuda/ops/mixing.cuh), whose threads each try every kSize-th class.
class LoneMixer {
 public:
  static constexpr std::uint32_t kSize = 1;

  VOXSEG_HOST_DEVICE explicit LoneMixer(const MixedVoxels& voxels) : voxels_(voxels) {}

  VOXSEG_HOST_DEVICE static std::uint32_t rank() { return 0; }
  VOXSEG_HOST_DEVICE void load(std::uint64_t index) { voxels_.samples.load(index, x_); }

  [[nodiscard]] VOXSEG_HOST_DEVICE Mix mix(std::uint32_t from, std::uint32_t to) const {
    const TermTable& terms = voxels_.terms;
    Mix mix;
    for (unsigned i = 0; i < terms.channels; ++i)
      mix.add(mixing_deviation(terms, from, x_, i), mixing_deviation(terms, to, x_, i));
    return mix;
  }

  /// The one that beats all the threads' others.
  VOXSEG_HOST_DEVICE static Partner best(Partner own) { return own; }

 private:
  const MixedVoxels& voxels_;
  Point<kMaxChannels> x_;
};

}  // namespace voxseg
