#pragma once

#include "core/math/mixed_voxels.hpp"
#include "core/math/neighbourhood.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Finds the two classes that fill a voxel: its own, and the one other that explains it best.
struct Fractions : MixedVoxels {
  static constexpr const char* kName = "finding the fractions";
  static constexpr int kReach = 1;

  NeighbourWeights weights;
  /// If not, a voxel holds only classes that a neighbour has.
  bool has_lone_classes;
  /// Both are kOutside where the voxel is.
  Label* bases;
  Label* partners;
  /// The partner's.
  float* parts;

  [[nodiscard]] Cost cost() const {
    const double classes = terms.classes;
    const double tried = terms.channels == 1 ? 1 : fmin(classes, kCubeVoxels);
    return {600 + classes * (150 + tried * mix_steps()), 120};
  }

  /// At a flat boundary, a voxel's part grows about this much faster than its neighbours' share.
  static constexpr float kSlope = 2.25;
  /// The bits that it costs to be a whole voxel off that: it is good to about a quarter.
  static constexpr float kTrust = 11;
  /// A class that no neighbour has must gain this much, which is three standard deviations.
  static constexpr float kAlone = 6.5;

  struct Guess {
    float part = 0;
    float gain = 0;
  };

  /// The samples and the neighbours each suggest a part, and each counts by its precision. So a
  /// clean scan follows its samples, and a noisy one the shape of the boundary.
  [[nodiscard]] VOXSEG_HOST_DEVICE Guess guess(const Mix& mix, std::int32_t own_support,
                                               std::int32_t other_support) const {
    if (other_support == 0) return {mix.part(), mix.gain(mix.part()) - kAlone};
    const float share = static_cast<float>(other_support) /
                        static_cast<float>(other_support + own_support + kFullWeight);
    const float suggested = fmaf(kSlope, share - 0.5F, 0.5F);
    const float part =
        at_most(at_least(fmaf(kTrust, suggested, mix.along) / (kTrust + mix.span), 0), 1);
    return {part, fmaf(kTrust * part, 2 * suggested - part, mix.gain(part))};
  }

  /// Sets `base` to the class that the returned one is mixed with.
  template <class Mixer>
  VOXSEG_HOST_DEVICE Partner split(const Patch& patch, Site site, std::uint32_t& base) const {
    const std::uint32_t own = base;
    const Neighbourhood neighbours(patch, site, weights);
    const std::int32_t own_support = neighbours.support(own);
    Mixer mixer(*this);
    mixer.load(patch.index(site));
    Partner best{0, own, 0};
    for (std::uint32_t other = 1 + mixer.rank(); other <= terms.classes; other += Mixer::kSize) {
      const std::int32_t support = neighbours.support(other);
      if (other == own || (support == 0 && !has_lone_classes)) continue;
      const Guess offered = guess(mixer.mix(own, other), own_support, support);
      if (-offered.gain < best.score) best = {-offered.gain, other, offered.part};
    }
    best = mixer.best(best);
    if (terms.channels == 1) return best;

    // A sheet thinner than a voxel can have a third class's label, which further channels betray.
    float unexplained = mixer.mix(own, own).pure + best.score - kAlone;
    for (std::uint32_t a = 1; a <= terms.classes && unexplained > 0; ++a) {
      if (a == own || neighbours.support(a) == 0) continue;
      Partner found{unexplained, kOutside, 0};
      for (std::uint32_t b = 1 + mixer.rank(); b <= terms.classes; b += Mixer::kSize) {
        const Mix mix = mixer.mix(a, b);
        const float rest = mix.pure - mix.gain(mix.part());
        if (b != own && b != a && rest < found.score) found = {rest, b, mix.part()};
      }
      found = mixer.best(found);
      if (found.label == kOutside) continue;
      unexplained = found.score;
      best = found;
      base = a;
    }
    return best;
  }

  template <class Mixer = LoneMixer>
  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    std::uint32_t base = patch.labels[index];
    const Partner partner = base == kOutside ? Partner{} : split<Mixer>(patch, site, base);
    if (Mixer::rank() > 0) return;
    bases[index] = static_cast<Label>(base);
    partners[index] = static_cast<Label>(partner.label);
    parts[index] = partner.part;
  }
};

/// From those, the part of each voxel that one class fills.
struct SpreadFraction {
  static constexpr const char* kName = "spreading the fractions";

  const Label* bases;
  const Label* partners;
  const float* parts;
  Label label;
  float* fractions;

  [[nodiscard]] static Cost cost() { return {120, 120}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const std::uint64_t index = patch.index(site);
    const std::uint32_t as_base = bases[index] == label ? ~0U : 0;
    const std::uint32_t as_partner = partners[index] == label ? ~as_base : 0;
    const float part = parts[index];
    fractions[index] = float_of((bits_of(1 - part) & as_base) | (bits_of(part) & as_partner));
  }
};

void on_cpu(const Fractions& op, const Slab& slab);
void on_gpu(const Fractions& op, const Slab& slab);

}  // namespace voxseg
