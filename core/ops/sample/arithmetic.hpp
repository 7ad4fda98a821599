// Operations at a few voxels. These are numbered without padding, with x running fastest.
#pragma once

#include "core/math/philox.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// One voxel from each run of `stride`, at a random place in it, so that they cannot keep step with
/// the rows. An item is a word with a bit for each of 32 runs: whether that voxel is inside.
struct PickVoxels : OverItems {
  static constexpr const char* kName = "picking voxels";
  static constexpr std::uint64_t kItemRuns = 32;

  std::uint64_t voxels;
  std::uint64_t stride;
  std::uint32_t* words;

  [[nodiscard]] static Cost cost() { return {kItemRuns * 1000, 0}; }

  /// The last run's may lie beyond the volume.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t voxel_of(std::uint64_t run) const {
    const std::uint64_t start = run * stride;
    return start + (stride == 1 ? 0 : philox({}, start).a % stride);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    // Each label is a cache miss, so all are found before the first is read.
    std::uint64_t picked[kItemRuns];  // NOLINT(modernize-avoid-c-arrays): std::array is host-only.
    for (unsigned i = 0; i < kItemRuns; ++i) picked[i] = voxel_of(item * kItemRuns + i);
    std::uint32_t word = 0;
    for (unsigned i = 0; i < kItemRuns; ++i) {
      if (picked[i] >= voxels) break;
      word |= (patch.labels[patch.index_of(picked[i])] != kOutside ? 1U : 0U) << i;
    }
    words[item] = word;
  }
};

/// The base of those that have an item for each listed voxel.
struct AtVoxels : OverItems {
  const std::uint64_t* voxels;
};

/// Copies the voxels of several volumes, volume by volume.
template <class T>
struct Gather : AtVoxels {
  static constexpr const char* kName = "gathering voxels";

  const T* volumes;
  std::uint32_t count;
  T* values;

  [[nodiscard]] Cost cost() const { return {500 + 200.0 * count, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const std::uint64_t index = patch.index_of(voxels[item]);
    for (std::uint32_t i = 0; i < count; ++i)
      values[i * items + item] = volumes[i * patch.plane + index];
  }
};

/// For each channel, the size of a weighted sum of the neighbours' differences from the voxel.
struct Residuals : AtVoxels {
  static constexpr const char* kName = "measuring the noise";
  /// In place of a size: a neighbour is outside, or all are equal.
  static constexpr double kIncomplete = -1;
  static constexpr double kConstant = -2;

  SampleView samples;
  std::uint32_t channels;
  const Tap<double>* taps;
  std::uint32_t tap_count;
  double* sizes;

  [[nodiscard]] Cost cost() const { return {200.0 * tap_count * (channels + 1), 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site site = patch.site_of(voxels[item]);
    bool is_complete = true;
    for (std::uint32_t i = 0; i < tap_count; ++i)
      is_complete &= patch.label(site + taps[i].offset) != kOutside;
    for (std::uint32_t channel = 0; channel < channels; ++channel) {
      const std::uint64_t start = channel * patch.plane;
      double residual = 0;
      bool is_constant = true;
      for (std::uint32_t i = 0; is_complete && i < tap_count; ++i) {
        const double step =
            static_cast<double>(samples[start + patch.index(site + taps[i].offset)]) -
            samples[start + patch.index(site)];
        residual += taps[i].weight * step;
        is_constant &= step == 0;
      }
      sizes[channel * items + item] =
          !is_complete ? kIncomplete : (is_constant ? kConstant : fabs(residual));
    }
  }
};

/// See `Neighbourhoods` in core/ops/sample/sample.hpp.
struct SampleNeighbourhoods : AtVoxels {
  static constexpr const char* kName = "sampling neighbourhoods";

  ClampedSamples samples;
  const double* channel_sds;
  double* roughness;
  float* own;
  float* local_means;
  Label* labels;

  [[nodiscard]] Cost cost() const { return {2000.0 * (samples.channels + 1), 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site site = patch.site_of(voxels[item]);
    double total = 0;
    for (int i = 0; i < kFaces; ++i) {
      const std::int32_t size = i < 2 ? patch.size.x : (i < 4 ? patch.size.y : patch.size.z);
      if (patch.label(site + face_offset(i)) == kOutside && size > 2) total = INFINITY;
    }
    for (std::uint32_t channel = 0; channel < samples.channels; ++channel) {
      const Window window = samples.windows[channel];
      const std::uint64_t start = channel * patch.plane;
      const float sample = samples.samples[start + patch.index(site)];
      const double centre = clamp_to(window, sample);
      double count = 0;
      double sum = 0;
      double squares = 0;
      for (int i = 0; i < kFaces; ++i) {
        if (patch.label(site + face_offset(i)) == kOutside) continue;
        const double step =
            clamp_to(window, samples.samples[start + patch.index(site + face_offset(i))]) - centre;
        count += 1;
        sum += step;
        squares += step * step;
      }
      total +=
          (squares - sum * sum / fmax(count, 1.0)) / (channel_sds[channel] * channel_sds[channel]);
      own[channel * items + item] = sample;
      local_means[channel * items + item] = static_cast<float>(centre + sum / (count + 1));
    }
    roughness[item] = total;
    labels[item] = patch.label(site);
  }
};

}  // namespace voxseg
