#pragma once

#include "core/base/affine.hpp"
#include "core/ops/anatomy/arithmetic.hpp"
#include "core/ops/registration/registration.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// Some voxels, each with its six neighbours.
struct Glances {
  /// Less the zeros, channel by channel.
  std::vector<float> means;
  /// The mean distance from that in the first channel, or Glance::kBlank.
  std::vector<float> deviations;

  [[nodiscard]] std::size_t size() const { return deviations.size(); }
  [[nodiscard]] bool is_blank(std::size_t i) const { return deviations[i] == Glance::kBlank; }
};

/// `near` are about a millimetre away, and none lies across thick slices. `any` are there always.
enum class Neighbours { near, any };

Glances glance_at(const Scan& scan, const VoxelList& voxels, Neighbours neighbours);

/// All that a registration has found.
struct Placed {
  const HeldAtlas& atlas;
  /// Some 6 mm coarse. Null if the scan is stripped, and so has its own outline.
  const HeldAtlas* blurred;
  /// From positions in the scan.
  Affine affine;
  const HeldDisplacement& displacement;
  std::span<const BiasPolynomial> fields;
  std::span<const Quantiser::Split> splits;
  std::span<const float> likelihoods;
  /// A mix of CSF and grey matter looks like white.
  bool is_white_between;
};

/// See `WeighParts`.
struct WeighedParts {
  Volume<std::uint8_t> inside;
  Volume<PriorCode> priors;
  Volume<std::uint8_t> parts;
};

/// `mask` and `ignored` may hold nothing.
WeighedParts weigh_parts(const Scan& scan, const Placed& placed, const Volume<Label>& mask,
                         const Volume<Label>& ignored, bool with_parts);

/// See `FindBrain`. It may change the scan's samples where they are outside.
Volume<Label> find_brain(const Scan& scan, const Volume<std::uint8_t>& inside, bool fills_blanks);

/// For a scan whose labels are tissues: each voxel's index in kParts, or kOutside.
Volume<Label> choose_parts(const Scan& scan, const Volume<std::uint8_t>& parts);

}  // namespace voxseg
