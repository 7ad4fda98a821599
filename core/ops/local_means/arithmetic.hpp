// Local means at a few voxels, and their way to a histogram's bins.
#pragma once

#include "core/math/kd_tree.hpp"
#include "core/ops/bias/arithmetic.hpp"
#include "core/ops/sample/arithmetic.hpp"

namespace voxseg {

/// Filters the channels with the mean of a voxel and its six neighbours. The voxel itself stands in
/// for a neighbour that is blank.
struct LocalSamples {
  SampleView samples;
  std::uint32_t channels;
  /// How many voxels away the neighbours are along each axis.
  Site steps;
  /// For each channel, the sample that stands for the value 0.
  Point<kMaxChannels> zeros;

  [[nodiscard]] double cost() const { return 200 + 300.0 * channels; }

  /// A blank voxel has no data, or is 0 in every channel.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_blank(const Patch& patch, std::uint64_t index) const {
    if (patch.labels[index] == kOutside) return true;
    for (std::uint32_t i = 0; i < channels; ++i) {
      if (samples[i * patch.plane + index] != zeros.at[i]) return false;
    }
    return true;
  }

  /// Gives the means less the zeros, for a voxel that is not blank. Returns the mean absolute
  /// deviation in the first channel.
  VOXSEG_HOST_DEVICE float load(const Patch& patch, Site site, Point<kMaxChannels>& means) const {
    const std::uint64_t centre = patch.index(site);
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array is host-only.
    std::uint64_t indices[kFaces + 1];
    VOXSEG_UNROLL
    for (int i = 0; i < kFaces; ++i) {
      const Site face = face_offset(i);
      const Site other = site + Site{face.x * steps.x, face.y * steps.y, face.z * steps.z};
      indices[i] =
          patch.holds(other) && !is_blank(patch, patch.index(other)) ? patch.index(other) : centre;
    }
    indices[kFaces] = centre;
    const auto value = [&](std::uint32_t channel, std::uint64_t index) {
      return bounded(samples[channel * patch.plane + index] - zeros.at[channel], 1e30F);
    };
    for (std::uint32_t channel = 0; channel < channels; ++channel) {
      float sum = 0;
      for (const std::uint64_t index : indices) sum += value(channel, index);
      means.at[channel] = sum / (kFaces + 1);
    }
    float deviation = 0;
    for (const std::uint64_t index : indices) deviation += fabsf(value(0, index) - means.at[0]);
    return deviation / (kFaces + 1);
  }
};

/// See `LocalMeans` in core/ops/local_means/local_means.hpp.
struct SampleLocalMeans : AtVoxels {
  static constexpr const char* kName = "sampling local means";
  static constexpr float kBlank = -1;

  LocalSamples samples;
  /// The extent of the scan in which the voxels are numbered.
  Site size;
  /// The numbers of the slab's own voxels. Any other is left to its slab.
  std::uint64_t first_own;
  std::uint64_t own_count;
  float* means;
  float* deviations;

  [[nodiscard]] Cost cost() const { return {500 + 4 * samples.cost(), 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    if (voxels[item] - first_own >= own_count) return;
    const Site site = unpadded(size).site_of(voxels[item]) - patch.corner;
    const bool is_blank = samples.is_blank(patch, patch.index(site));
    Point<kMaxChannels> own;
    deviations[item] = is_blank ? kBlank : samples.load(patch, site, own);
    for (std::uint32_t i = 0; i < samples.channels; ++i)
      means[i * items + item] = is_blank ? 0 : own.at[i];
  }
};

/// A test for `MarkIndices`: the sample is not blank.
struct IsFilled {
  static constexpr double kSteps = 100;

  const float* deviations;

  VOXSEG_HOST_DEVICE bool operator()(std::uint64_t sample) const {
    return deviations[sample] != SampleLocalMeans::kBlank;
  }
};

/// Divides a bias field for each channel out of the local means. An item is a voxel.
struct CorrectMeans : AtVoxels {
  static constexpr const char* kName = "correcting the samples";

  /// The extent of the scan in which the voxels are numbered.
  Site size;
  const BiasPolynomial* fields;
  std::uint32_t channels;
  const float* means;
  float* corrected;

  [[nodiscard]] Cost cost() const { return {500 + 400.0 * channels, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const Site site = unpadded(size).site_of(voxels[item]);
    for (std::uint32_t i = 0; i < channels; ++i) {
      corrected[i * items + item] =
          means[i * items + item] / bias_at(fields[i].frame, fields[i].coefficients, site);
    }
  }
};

/// Finds the bin of each sample.
struct BinMeans : OverItems {
  static constexpr const char* kName = "binning the samples";

  KdTree tree;
  const float* means;
  IsFilled is_filled;
  std::uint8_t blank_bin;
  std::uint8_t* bins;

  [[nodiscard]] static Cost cost() { return {100 + 200 * KdTree::kMostDepth, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    bins[item] =
        is_filled(item) ? static_cast<std::uint8_t>(tree.bin(means + item, items)) : blank_bin;
  }
};

}  // namespace voxseg
