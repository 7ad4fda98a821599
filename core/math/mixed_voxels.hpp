// Voxels that hold two tissues. Their samples lie on the line between the tissues' means.
//
// The stencils' table is the pure classes, which all have the same covariance.
#pragma once

#include "core/math/patch.hpp"

namespace voxseg {

/// A voxel against the line from one class's mean to another's. Squares are in bits.
struct Mix {
  VOXSEG_HOST_DEVICE Mix(const TermTable& terms, const Point<kMaxChannels>& x, std::uint32_t from,
                         std::uint32_t to) {
    for (unsigned i = 0; i < terms.channels; ++i) {
      const float z = bounded(deviation(terms, from - 1, x, i), 1e15F);
      const float step = z - bounded(deviation(terms, to - 1, x, i), 1e15F);
      pure = fmaf(z, z, pure);
      along = fmaf(z, step, along);
      span = fmaf(step, step, span);
    }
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

/// Writes, for each class, the part of the voxel that it fills: the voxel's own class, and the one
/// other that explains it best. All are 0 outside.
struct Fractions {
  using Result = float;
  static constexpr int kReach = 1;

  TermTable shape;
  NeighbourWeights weights;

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

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    for (std::uint32_t k = 0; k < shape.classes; ++k) patch.result<float>(site, k) = 0;
    const std::uint32_t own = patch.label(site);
    if (own == kOutside) return;
    const Neighbourhood neighbours(patch, site, weights);
    const std::int32_t own_support = neighbours.support(own);
    Point<kMaxChannels> x;
    patch.load(site, shape.channels, x);
    Guess best;
    std::uint32_t partner = own;
    for (std::uint32_t other = 1; other <= shape.classes; ++other) {
      if (other == own) continue;
      const Guess offered =
          guess(Mix(patch.terms(shape), x, own, other), own_support, neighbours.support(other));
      if (offered.gain <= best.gain) continue;
      best = offered;
      partner = other;
    }
    std::uint32_t base = own;
    // A sheet thinner than a voxel can have a third class's label, which further channels betray.
    float unexplained = Mix(patch.terms(shape), x, own, own).pure - best.gain - kAlone;
    for (std::uint32_t a = 1; a <= shape.classes && shape.channels > 1 && unexplained > 0; ++a) {
      if (a == own || neighbours.support(a) == 0) continue;
      for (std::uint32_t b = 1; b <= shape.classes; ++b) {
        const Mix mix(patch.terms(shape), x, a, b);
        const float rest = mix.pure - mix.gain(mix.part());
        if (b == own || b == a || rest >= unexplained) continue;
        unexplained = rest;
        best.part = mix.part();
        base = a;
        partner = b;
      }
    }
    patch.result<float>(site, partner - 1) = best.part;
    patch.result<float>(site, base - 1) = 1 - best.part;
  }
};

constexpr int kMostRimVoxels = 4;

/// Where two tissues meet, the mixed voxels can look like a third. This writes the nearer of the
/// two for a voxel in a thin layer between classes whose mix explains it, and else 0.
struct FindLayers {
  using Result = Label;
  static constexpr int kReach = kMostRimVoxels;

  TermTable shape;
  /// The most voxels that a layer has along each axis.
  Site thickest;
  /// Higher labels take no part.
  Label last;

  /// The first other label in a direction; the own one if `room` runs out.
  VOXSEG_HOST_DEVICE static Label label_beyond(const Patch& patch, Site site, Site step,
                                               int& room) {
    const Label own = patch.label(site);
    for (; room > 0; --room) {
      site = site + step;
      if (patch.label(site) != own) return patch.label(site);
    }
    return own;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE Label across(const Patch& patch, Site site, Site step,
                                                int room) const {
    // A voxel may lie this much further from the line than from its own class.
    constexpr float kSlackBits = 3;
    const Label own = patch.label(site);
    const Label a = label_beyond(patch, site, step, room);
    if (a == own || a == kOutside) return kOutside;
    const Label b = label_beyond(patch, site, {-step.x, -step.y, -step.z}, room);
    if (b == own || b == kOutside || b == a || a > last || b > last) return kOutside;
    const TermTable terms = patch.terms(shape);
    Point<kMaxChannels> x;
    patch.load(site, terms.channels, x);
    const Mix ends(terms, x, a, b);
    const Mix to_a(terms, x, own, a);
    const bool lies_between = to_a.span + Mix(terms, x, own, b).span < ends.span;
    const bool is_explained = ends.pure - ends.gain(ends.part()) < to_a.pure + kSlackBits;
    if (!lies_between || !is_explained) return kOutside;
    return ends.part() > 0.5F ? b : a;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    Label found = kOutside;
    if (patch.label(site) != kOutside && patch.label(site) <= last) {
      found = across(patch, site, {1, 0, 0}, thickest.x);
      if (found == kOutside) found = across(patch, site, {0, 1, 0}, thickest.y);
      if (found == kOutside) found = across(patch, site, {0, 0, 1}, thickest.z);
    }
    patch.result<Label>(site) = found;
  }
};

/// Writes the labels with those of FindLayers, its marks, in their place. A real tissue is thicker
/// somewhere near, so a layer stays unless most of its label's voxels around it are marked too.
struct DissolveRims {
  using Result = Label;
  static constexpr int kReach = 2;

  /// Marked voxels must outnumber the others by more than this.
  static constexpr int kOdds = 3;

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const Label own = patch.label(site);
    const Label offered = own == kOutside ? kOutside : patch.marks[patch.index(site)];
    int balance = 0;
    for (int z = -kReach; offered != kOutside && z <= kReach; ++z) {
      for (int y = -kReach; y <= kReach; ++y) {
        for (int x = -kReach; x <= kReach; ++x) {
          const Site other = site + Site{x, y, z};
          if (patch.label(other) != own) continue;
          balance += patch.marks[patch.index(other)] != kOutside ? 1 : -kOdds;
        }
      }
    }
    patch.result<Label>(site) = balance > 0 ? offered : own;
  }
};

}  // namespace voxseg
