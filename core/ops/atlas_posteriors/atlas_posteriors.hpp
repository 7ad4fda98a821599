#pragma once

#include "core/ops/atlas_posteriors/arithmetic.hpp"
#include "core/ops/atlas_priors/atlas_priors.hpp"
#include "core/ops/local_means/local_means.hpp"

namespace voxseg {

/// What a registration has found of the scan's intensities. See `WeighLabels`.
struct BinnedLikelihoods {
  BiasPolynomial field;
  std::span<const KdTree::Split> splits;
  std::span<const float> likelihoods;
};

/// See `WeighLabels`.
struct NearestLabels {
  Lattice3 lattice;
  std::vector<std::uint8_t> labels;
};

/// What a recipe makes of the atlas's labels, of which there are at most 64. See `WeighLabels`.
struct LabelRules {
  std::vector<LabelRole> roles = {};
  std::vector<std::uint32_t> inside_cells = {};
  NearestLabels nearest = {};
  Lattice3 blurred_lattice;
  std::vector<float> in_organ;
  MaskRule mask_rule;

  /// On a device.
  [[nodiscard]] std::size_t bytes() const {
    return std::span(inside_cells).size_bytes() + nearest.labels.size() +
           std::span(in_organ).size_bytes();
  }
};

/// Which of a scan's voxels count. See `WeighLabels`.
struct LabelledVoxels {
  /// Either may hold nothing.
  Volume<Label> mask;
  Volume<Label> ignored;
  bool fills_blanks;
  /// All of the margin is kept, as a stripped scan has its own outline.
  bool keeps_margin;
};

/// See `WeighLabels`.
struct AtlasPriors {
  Volume<std::uint8_t> priors;
  Volume<std::uint8_t> likeliest;
};
struct AtlasPosteriors {
  Volume<std::uint8_t> inside;
  AtlasPriors classes;
};

/// The scan has one channel.
AtlasPosteriors weigh_labels(const Scan& scan, const PlacedAtlas& atlas,
                             const BinnedLikelihoods& binned, const LabelRules& rules,
                             const LabelledVoxels& voxels);

/// See `MajorityMask`. It may change the scan's samples where they are outside.
Volume<Label> majority_mask(const Scan& scan, const Volume<std::uint8_t>& inside,
                            bool fills_blanks);

/// See `ChooseStructures`. The scan's labels are the output classes.
Volume<Label> choose_structures(const Scan& scan, const Volume<std::uint8_t>& likeliest,
                                std::span<const Label> structures);

}  // namespace voxseg
