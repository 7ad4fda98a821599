#pragma once

#include "core/base/affine.hpp"
#include "core/ops/atlas_priors/arithmetic.hpp"
#include "core/ops/registration/registration.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// An atlas on a scan's device, and where the scan lies in it.
struct PlacedAtlas {
  DeviceMap fine;
  /// For each of its entries.
  const EntryLabels* labels;
  /// A coarser level of its pyramid.
  DeviceMap blurred;
  /// From a voxel's indices to the atlas, before the displacement.
  Affine from_indices;
  DeviceDisplacement displacement;
};

/// What the atlas's labels and intensity classes count as. See the operations' fields.
struct LabelClasses {
  std::vector<LabelClass> labels;
  std::vector<Label> output_classes;
  std::vector<float> class_weights;
  std::vector<std::uint16_t> fallbacks;

  [[nodiscard]] std::size_t classes() const { return fallbacks.size() - 1; }
};

/// See `ClassPriors`.
struct PriorSmoothing {
  float blur;
  float floor;
};

/// See `NearOrgan`.
Volume<Label> near_organ(const Scan& scan, const PlacedAtlas& atlas, const LabelClasses& classes);

/// See `ClassPriors`.
Volume<PriorCode> class_priors(const Scan& scan, const PlacedAtlas& atlas,
                               const LabelClasses& classes, PriorSmoothing smoothing,
                               std::span<const float> component_bits);

/// See `LikeliestStructures`. The scan's labels are the output classes.
Volume<std::uint16_t> likeliest_structures(const Scan& scan, const PlacedAtlas& atlas,
                                           const LabelClasses& classes);

}  // namespace voxseg
