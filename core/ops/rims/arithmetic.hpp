// Where two tissues meet, the mixed voxels can look like a third.
#pragma once

#include "core/math/mixed_voxels.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

constexpr int kMostRimVoxels = 4;

/// For a voxel in a thin layer between classes whose mix explains it, writes the nearer of the two.
/// For any other, 0.
struct FindLayers : MixedVoxels {
  static constexpr const char* kName = "finding thin layers";
  static constexpr int kReach = kMostRimVoxels;

  /// The most voxels that a layer has along each axis.
  Site thickest;
  /// Higher labels take no part.
  Label last;
  Label* marks;

  [[nodiscard]] Cost cost() const { return {750 + 9 * mix_steps(), 80}; }

  /// Whether a voxel and the first other labels on its two sides are three classes that take part.
  /// It has no branch, so that it can sift whole vectors.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool are_three(Label own, Label a, Label b) const {
    const auto takes_part = [&](Label label) { return (label != kOutside) & (label <= last); };
    return (takes_part(own) & takes_part(a) & takes_part(b) & (a != own) & (b != own) & (a != b)) !=
           0;
  }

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

  template <class Mixer>
  VOXSEG_HOST_DEVICE Label across(const Patch& patch, Site site, Site step, int room,
                                  Mixer& mixer) const {
    // A voxel may lie this much further from the line than from its own class.
    constexpr float kSlackBits = 3;
    const Label own = patch.label(site);
    const Label a = label_beyond(patch, site, step, room);
    if (a == own || a == kOutside) return kOutside;
    const Label b = label_beyond(patch, site, {-step.x, -step.y, -step.z}, room);
    if (!are_three(own, a, b)) return kOutside;
    mixer.load(patch.index(site));
    const Mix ends = mixer.mix(a, b);
    const Mix to_a = mixer.mix(own, a);
    const bool lies_between = to_a.span + mixer.mix(own, b).span < ends.span;
    const bool is_explained = ends.pure - ends.gain(ends.part()) < to_a.pure + kSlackBits;
    if (!lies_between || !is_explained) return kOutside;
    return ends.part() > 0.5F ? b : a;
  }

  template <class Mixer = LoneMixer>
  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    Mixer mixer(*this);
    Label found = kOutside;
    if (patch.label(site) != kOutside && patch.label(site) <= last) {
      found = across(patch, site, {1, 0, 0}, thickest.x, mixer);
      if (found == kOutside) found = across(patch, site, {0, 1, 0}, thickest.y, mixer);
      if (found == kOutside) found = across(patch, site, {0, 0, 1}, thickest.z, mixer);
    }
    if (mixer.rank() == 0) marks[patch.index(site)] = found;
  }
};

void on_cpu(const FindLayers& op, const Slab& slab);
void on_gpu(const FindLayers& op, const Slab& slab);

/// Writes the labels with the marks of FindLayers in their place. A real tissue is thicker
/// somewhere near, so a layer stays unless most of its label's voxels around it are marked too.
struct DissolveRims {
  static constexpr const char* kName = "dissolving rims";
  static constexpr int kReach = 2;
  /// Marked voxels must outnumber the others by more than this.
  static constexpr int kOdds = 3;

  const Label* marks;
  Label* dissolved;

  [[nodiscard]] static Cost cost() { return {1500, 80}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, Site site) const {
    const Label own = patch.label(site);
    const Label offered = own == kOutside ? kOutside : marks[patch.index(site)];
    int balance = 0;
    for (int z = -kReach; offered != kOutside && z <= kReach; ++z) {
      for (int y = -kReach; y <= kReach; ++y) {
        for (int x = -kReach; x <= kReach; ++x) {
          const Site other = site + Site{x, y, z};
          if (patch.label(other) != own) continue;
          balance += marks[patch.index(other)] != kOutside ? 1 : -kOdds;
        }
      }
    }
    dissolved[patch.index(site)] = balance > 0 ? offered : own;
  }
};

void on_cpu(const DissolveRims& op, const Slab& slab);
void on_gpu(const DissolveRims& op, const Slab& slab);

}  // namespace voxseg
