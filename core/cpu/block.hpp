// The CPU passes work on blocks of a fixed number of voxels, so that their loops are whole vectors.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <vector>

#include "core/backend.hpp"
#include "core/parallel.hpp"

namespace voxseg::cpu {

constexpr std::size_t kBlockVoxels = 256;
static_assert(kBlockVoxels <= kMaxTermsIn32Bits);

/// Up to this many classes, trying every class on a whole block beats a look-up per voxel.
constexpr std::size_t kFewClasses = 8;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

template <class T>
struct alignas(64) Lanes : std::array<T, kBlockVoxels> {};

/// Consecutive voxels. Lanes past the end of a short block are outside. Its loops do the operations
/// of core/math/channels.hpp in their order, for all voxels at once.
struct Block {
  explicit Block(const Voxels& voxels)
      : samples(voxels.windows.size()),
        priors_(voxels.priors.codes.size() / voxels.labels.size()),
        prior_unit_(voxels.priors.unit) {}

  /// For each channel, clamped to its window.
  std::vector<Lanes<float>> samples;
  Lanes<Label> labels{};
  /// kWholeShare for a voxel that takes part in fits, else 0.
  Lanes<float> shares{};

  /// Returns whether any voxel is inside; if none is, the samples and shares are not read.
  bool load(const Voxels& voxels, Range range) {
    std::fill(std::copy_n(&voxels.labels[range.begin], range.size(), labels.begin()), labels.end(),
              kOutside);
    Label any = kOutside;
    for (const Label label : labels) any |= label;
    if (any == kOutside) return false;

    for (std::size_t i = 0; i < kBlockVoxels; ++i)
      shares[i] = labels[i] != kOutside ? kWholeShare : 0;
    for (std::size_t channel = 0; channel < samples.size(); ++channel) {
      const std::size_t start = channel * voxels.labels.size() + range.begin;
      if (const auto* floats = std::get_if<std::span<const float>>(&voxels.samples)) {
        convert(floats->subspan(start, range.size()), voxels.windows[channel], samples[channel]);
      } else {
        convert(std::get<0>(voxels.samples).subspan(start, range.size()), voxels.windows[channel],
                samples[channel]);
      }
    }
    for (std::size_t k = 0; k < priors_.size(); ++k) {
      std::copy_n(&voxels.priors.codes[k * voxels.labels.size() + range.begin], range.size(),
                  priors_[k].begin());
    }
    return true;
  }

  [[nodiscard]] Point<kMaxChannels> point(std::size_t i) const {
    Point<kMaxChannels> x;
    for (std::size_t channel = 0; channel < samples.size(); ++channel)
      x.at[channel] = samples[channel][i];
    return x;
  }

  /// Component `row` of each voxel's deviation from class k.
  void deviations(const TermTable& terms, std::uint32_t k, std::uint32_t row,
                  Lanes<float>& z) const {
    const std::uint32_t first = terms.is_full ? 0 : row;
    const float* factors = terms.whitening(k) + (terms.is_full ? triangle(row) : 0);
    for (std::uint32_t column = first; column <= row; ++column) {
      const ClassTerm term{terms.mean(k)[column], factors[column], 0};
      const Lanes<float>& x = samples[column];
      if (column == first) {
        for (std::size_t i = 0; i < kBlockVoxels; ++i) z[i] = deviation(term, x[i]);
      } else {
        for (std::size_t i = 0; i < kBlockVoxels; ++i)
          z[i] = fmaf(x[i] - term.mean, term.scale, z[i]);
      }
    }
  }

  void costs(const TermTable& terms, std::uint32_t k, Lanes<float>& sums) const {
    if (terms.is_full && terms.channels > 1) {
      sums.fill(terms.bias(k));
      Lanes<float> z;
      for (std::uint32_t row = 0; row < terms.channels; ++row) {
        deviations(terms, k, row, z);
        for (std::size_t i = 0; i < kBlockVoxels; ++i) sums[i] = fmaf(z[i], z[i], sums[i]);
      }
    } else {
      sum_squares(terms.mean(k), terms.whitening(k), terms.bias(k), sums);
    }
    if (priors_.empty()) return;
    const Lanes<PriorCode> codes = priors_[k];
    const float unit = prior_unit_;
    for (std::size_t i = 0; i < kBlockVoxels; ++i) sums[i] = with_prior(sums[i], codes[i], unit);
  }

  void distances(const TermTable& terms, std::uint32_t k, Lanes<float>& sums) const {
    if (terms.channels > 1) return sum_squares(terms.mean(k), terms.metric(), 0, sums);
    const ClassTerm term = terms.single(k);
    for (std::size_t i = 0; i < kBlockVoxels; ++i) sums[i] = distance(term, samples[0][i]);
  }

 private:
  template <class Sample>
  void convert(std::span<const Sample> source, Window window, Lanes<float>& into) {
    Lanes<float> raw;
    std::fill(std::copy(source.begin(), source.end(), raw.begin()), raw.end(), 0.0F);
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      const float clamped = clamp_to(window, raw[i]);
      const float share = shares[i];
      shares[i] = clamped == raw[i] ? share : 0;
      into[i] = clamped;
    }
  }

  void sum_squares(const float* means, const float* scales, float bias, Lanes<float>& sums) const {
    const ClassTerm first{means[0], scales[0], bias};
    for (std::size_t i = 0; i < kBlockVoxels; ++i) sums[i] = cost(first, samples[0][i]);
    for (std::size_t channel = 1; channel < samples.size(); ++channel) {
      const float mean = means[channel];
      const float scale = scales[channel];
      const Lanes<float>& x = samples[channel];
      for (std::size_t i = 0; i < kBlockVoxels; ++i) sums[i] = cost({mean, scale, sums[i]}, x[i]);
    }
  }

  std::vector<Lanes<PriorCode>> priors_;
  float prior_unit_;
};

/// For each voxel, the least of the values offered so far, and the first label that had it.
struct Least {
  Least() {
    values.fill(kInfinity);
    labels.fill(1);
  }

  void offer(std::uint32_t label, const Lanes<float>& offered) {
    for (std::size_t i = 0; i < kBlockVoxels; ++i) {
      labels[i] = offered[i] < values[i] ? label : labels[i];
      values[i] = at_most(offered[i], values[i]);
    }
  }

  Lanes<float> values;
  Lanes<std::uint32_t> labels;
};

}  // namespace voxseg::cpu
