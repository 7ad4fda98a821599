// Each takes a scan and the image that it was uploaded from, which gets the labels. If the device
// fails, the image can still be given to another. Their stages follow those that they are given.
#pragma once

#include <optional>

#include "core/fit/body/anatomy.hpp"
#include "core/fit/map_parts.hpp"
#include "core/fit/segmentation.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// The options' own, else tied for partial volume, else that of the start, else full for several
/// channels.
Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start);

/// What a fit may be guided by. Each brings its labels, and takes the place of k-means unless
/// that is the last stage.
struct Guides {
  std::optional<Model> start = std::nullopt;
  /// A volume for each class, or none.
  std::span<const PriorCode> priors = {};
  /// In place of both: the head whose scan this is.
  const Head* head = nullptr;
  /// Voxels that are labelled, but take no part in any fit, nor in the survey.
  Volume<Label> ignored = {};
  /// For a start with the classes of a CT.
  const Anatomy* anatomy = nullptr;
  /// Voxels whose fractions are their labels'.
  const Region* unmixed = nullptr;
  /// Takes the maps in parts, which the result then lacks.
  OnMap on_map = {};
};

/// k-means, EM and annealing, as far as the options ask.
Segmentation segment(const Scan& scan, Image& image, const Survey& given_survey,
                     const SegmentOptions& given, const Guides& guides = {}, Stages stages = {});

/// By `options.thresholds`, for one channel.
Segmentation threshold(const Scan& scan, Image& image, const SegmentOptions& options,
                       Stages stages = {});

/// Gives each voxel the model's most likely class; a tie goes to the lowest label.
Segmentation classify(const Scan& scan, Image& image, Model model, bool keeps_sample = false,
                      Stages stages = {});

// With uploading, masking, the survey and a start from labels.
Demand demand_to_segment(const Image& image, const SegmentOptions& options, bool has_priors,
                         bool ignores = false);
/// The same, after finding a head with this atlas.
Demand demand_for_head(const Image& image, const SegmentOptions& options, const AtlasLevels& atlas,
                       bool ignores = false);
Demand demand_to_classify(const Image& image, const Model& model);

}  // namespace voxseg
