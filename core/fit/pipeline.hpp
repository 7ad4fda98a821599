#pragma once

#include <optional>

#include "core/fit/segmentation.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// The options' own, else tied for partial volume, else that of the start, else full for several
/// channels.
Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start);

// If the device fails in either of these, the image can still be given to another.

/// k-means, EM and annealing, as far as the options ask. A model to `start` from, or `priors`,
/// bring their labels, and take the place of k-means unless that is the last stage.
Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device, const std::optional<Model>& start = std::nullopt,
                     std::span<const PriorCode> priors = {});

/// Gives each voxel the model's most likely class; a tie goes to the lowest label.
Segmentation classify(Image& image, Model model, Device& device);

}  // namespace voxseg
