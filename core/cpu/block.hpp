// The CPU passes work on blocks of a fixed number of voxels, so that their loops are whole vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/backend.hpp"
#include "core/parallel.hpp"

namespace voxseg::cpu {

constexpr std::size_t kBlockVoxels = 256;
static_assert(kBlockVoxels <= kMaxTermsIn32Bits);

/// Up to this many classes, trying every class on a whole block beats a look-up per voxel.
constexpr std::size_t kFewClasses = 8;

template <class T>
struct alignas(64) Lanes : std::array<T, kBlockVoxels> {};

/// Consecutive voxels. Lanes past the end of a short block are outside.
struct Block {
  /// Clamped to the window.
  Lanes<float> samples;
  Lanes<Label> labels;
  /// kWholeShare for a voxel that takes part in fits, else 0.
  Lanes<float> shares;

  /// Returns whether any voxel is inside; if none is, the samples and shares are not read.
  bool load(const Voxels& voxels, Range range) {
    std::fill(std::copy_n(&voxels.labels[range.begin], range.size(), labels.begin()), labels.end(),
              kOutside);
    Label any = kOutside;
    for (const Label label : labels) any |= label;
    if (any == kOutside) return false;

    if (const auto* floats = std::get_if<std::span<const float>>(&voxels.samples)) {
      convert(floats->subspan(range.begin, range.size()));
    } else {
      convert(std::get<0>(voxels.samples).subspan(range.begin, range.size()));
    }
    const Window window = voxels.window;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const float clamped = clamp_to(window, samples[i]);
      const float share = clamped == samples[i] ? kWholeShare : 0;
      shares[i] = labels[i] != kOutside ? share : 0;
      samples[i] = clamped;
    }
    return true;
  }

 private:
  template <class Sample>
  void convert(std::span<const Sample> source) {
    std::fill(std::copy(source.begin(), source.end(), samples.begin()), samples.end(), 0.0F);
  }
};

}  // namespace voxseg::cpu
