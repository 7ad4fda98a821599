// What is worked out from finished labels. The images are in floats, clamped to their windows, and
// label k + 1 is class k.
#pragma once

#include "core/backend.hpp"
#include "core/fit/mixture.hpp"

namespace voxseg {

/// Gives the voxels of false rims to the tissues on either side.
/// `pure` are the classes of `pure_classes_of`.
void dissolve_rims(Image& image, const Model& pure, const SegmentOptions& options, Device& device);

/// A volume for each class.
Buffer<float> fractions_of(const Image& image, const Model& pure, Device& device);

/// The uncertainty, and then a volume for each class if the options ask for posteriors. They are
/// those of the last stage: `em_weights` is for EM, and the field needs its beta.
Buffer<float> posteriors_of(const Image& image, const Mixture& mixture, PriorView priors,
                            Weights em_weights, const SegmentOptions& options, Device& device);

/// Where a rule has set other `labels` than were `chosen`, makes the posteriors certain of them.
void overrule_posteriors(std::span<float> posteriors, std::span<const Label> chosen,
                         std::span<const Label> labels);

}  // namespace voxseg
