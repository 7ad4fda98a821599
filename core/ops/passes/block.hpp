#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <vector>

#include "core/ops/passes/lanes.hpp"
#include "core/ops/passes/voxels.hpp"

namespace voxseg::cpu {

static_assert(kBlockVoxels <= kMaxTermsIn32Bits);

/// Up to this many classes, trying every class on a whole block beats a look-up per voxel.
constexpr std::size_t kFewClasses = 8;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Consecutive voxels. Lanes past the end of a short block are outside. Its loops do the operations
/// of core/math/channels.hpp in their order, for all voxels at once.
struct Block {
  explicit Block(const Voxels& voxels)
      : samples(voxels.windows.size()),
        priors_(voxels.priors.size() / voxels.labels.size()),
        prior_unit_(voxels.prior_unit) {}

  /// The other lanes hold nothing.
  UsedLanes lanes{0};
  /// For each channel, clamped to its window.
  std::vector<Lanes<float>> samples;
  Lanes<Label> labels{};
  /// kWholeShare for a voxel that takes part in fits, else 0.
  Lanes<float> shares{};

  /// Returns whether any voxel is inside.
  bool load_labels(const Voxels& voxels, Range range) {
    lanes = UsedLanes(range.size());
    cpu::load_labels(&voxels.labels[range.begin], range.size(), labels);
    Label any = kOutside;
    for (const std::size_t i : lanes) any |= labels[i];
    return any != kOutside;
  }

  /// With the priors: all that costs and distances need.
  void load_samples(const Voxels& voxels, Range range) {
    lanes = UsedLanes(range.size());
    for_samples(voxels, range,
                [&](float* into, std::size_t i, float, float clamped) { into[i] = clamped; });
    for (std::size_t k = 0; k < priors_.size(); ++k) {
      copy_bytes(&voxels.priors[k * voxels.labels.size() + range.begin], range.size(),
                 priors_[k].data());
    }
  }

  /// After the labels.
  void load_shares(const Voxels& voxels, Range range) {
    for (const std::size_t i : lanes) shares[i] = labels[i] != kOutside ? kWholeShare : 0;
    for_samples(voxels, range, [&](float*, std::size_t i, float raw, float clamped) {
      const float share = shares[i];
      shares[i] = clamped == raw ? share : 0;
    });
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
    const float* means = terms.mean(k);
    const ClassTerm term{means[first], factors[first], 0};
    for (const std::size_t i : lanes) z[i] = deviation(term, samples[first][i]);
    add_columns({first + 1, row + 1}, means, factors, z);
  }

  /// Adds each of those channels' differences from its mean, times its factor.
  void add_columns(Range columns, const float* means, const float* factors, Lanes<float>& z) const {
    // Several at a time spare z its loads and stores.
    std::size_t column = columns.begin;
    for (; column + 3 <= columns.end; column += 3) add_some_columns<3>(column, means, factors, z);
    for (; column < columns.end; ++column) add_some_columns<1>(column, means, factors, z);
  }

  void costs(const TermTable& terms, std::uint32_t k, Lanes<float>& sums) const {
    if (terms.is_full && terms.channels > 1) {
      const float normaliser = terms.normaliser(k);
      for (const std::size_t i : lanes) sums[i] = normaliser;
      Lanes<float> z;
      for (std::uint32_t row = 0; row < terms.channels; ++row) {
        deviations(terms, k, row, z);
        for (const std::size_t i : lanes) sums[i] = fmaf(z[i], z[i], sums[i]);
      }
    } else {
      sum_squares(terms.mean(k), terms.whitening(k), terms.normaliser(k), sums);
    }
    add_priors(k, sums);
  }

  void add_priors(std::uint32_t k, Lanes<float>& sums) const {
    if (priors_.empty()) return;
    const Lanes<PriorCode>& codes = priors_[k];
    const float unit = prior_unit_;
    for (const std::size_t i : lanes) sums[i] = with_prior(sums[i], codes[i], unit);
  }

  void distances(const TermTable& terms, std::uint32_t k, Lanes<float>& sums) const {
    if (terms.channels > 1) return sum_squares(terms.mean(k), terms.metric(), 0, sums);
    const ClassTerm term = terms.single(k);
    for (const std::size_t i : lanes) sums[i] = distance(term, samples[0][i]);
  }

 private:
  /// Calls `visit(channel's lanes, lane, sample, clamped sample)`. A short block runs on into the
  /// next voxels' samples, unless the volume ends first.
  template <class Visit>
  void for_samples(const Voxels& voxels, Range range, const Visit& visit) {
    for (std::size_t channel = 0; channel < samples.size(); ++channel) {
      const std::size_t start = channel * voxels.labels.size() + range.begin;
      const auto visit_all = [&]<class Sample>(std::span<const Sample> all) {
        const Sample* source = &all[start];
        Lanes<Sample> padded;
        if (all.size() - start < lanes.size()) {
          std::fill(std::copy_n(source, range.size(), padded.begin()), padded.end(), Sample{});
          source = padded.data();
        }
        const Window window = voxels.windows[channel];
        float* into = samples[channel].data();
        for (const std::size_t i : lanes) visit(into, i, source[i], clamp_to(window, source[i]));
      };
      if (const auto* floats = std::get_if<std::span<const float>>(&voxels.samples)) {
        visit_all(*floats);
      } else {
        visit_all(std::get<0>(voxels.samples));
      }
    }
  }

  template <std::size_t kCount>
  void add_some_columns(std::size_t first, const float* means, const float* factors,
                        Lanes<float>& z) const {
    std::array<ClassTerm, kCount> terms;
    for (std::size_t j = 0; j < kCount; ++j) terms[j] = {means[first + j], factors[first + j], 0};
    const Lanes<float>* x = &samples[first];
    for (const std::size_t i : lanes) {
      float sum = z[i];
      for (std::size_t j = 0; j < kCount; ++j)
        sum = fmaf(x[j][i] - terms[j].mean, terms[j].scale, sum);
      z[i] = sum;
    }
  }

  void sum_squares(const float* means, const float* scales, float normaliser,
                   Lanes<float>& sums) const {
    const ClassTerm first{means[0], scales[0], normaliser};
    for (const std::size_t i : lanes) sums[i] = cost(first, samples[0][i]);
    for (std::size_t channel = 1; channel < samples.size(); ++channel) {
      const float mean = means[channel];
      const float scale = scales[channel];
      const Lanes<float>& x = samples[channel];
      for (const std::size_t i : lanes) sums[i] = cost({mean, scale, sums[i]}, x[i]);
    }
  }

  std::vector<Lanes<PriorCode>> priors_;
  float prior_unit_;
};

/// For each voxel, the least of the values offered so far, and the first label that had it.
struct Least {
  explicit Least(UsedLanes used) : lanes(used) {}

  /// The first label must be 1.
  void offer(std::uint32_t label, const Lanes<float>& offered) {
    if (label == 1) {
      for (const std::size_t i : lanes) {
        labels[i] = 1;
        values[i] = at_most(offered[i], kInfinity);
      }
      return;
    }
    for (const std::size_t i : lanes) {
      labels[i] = offered[i] < values[i] ? label : labels[i];
      values[i] = at_most(offered[i], values[i]);
    }
  }

  UsedLanes lanes;
  Lanes<float> values;
  Lanes<std::uint32_t> labels;
};

}  // namespace voxseg::cpu
