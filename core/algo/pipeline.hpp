#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/algo/anneal.hpp"
#include "core/algo/class_summary.hpp"
#include "core/algo/outcome.hpp"
#include "core/algo/survey.hpp"
#include "core/backend.hpp"
#include "core/image.hpp"
#include "core/options.hpp"

namespace voxseg {

struct Segmentation {
  /// The labels if one exceeds 255. Otherwise this is empty, and they are in `Image::labels`.
  Buffer<std::uint16_t> wide_labels;
  std::string labels_digest;
  /// Both in the order of their labels.
  Model model;
  std::vector<ClassSummary> classes;

  std::string device;
  LaunchRecord launches;
  std::vector<StageRecord> stages;
  std::vector<SweepRecord> sweeps;
  /// Voxels beyond the survey's windows: labelled, but left out of the fits.
  std::uint64_t outlier_voxels = 0;
};

/// The options' own, else that of the start, else full for several channels.
Covariance covariance_for(const SegmentOptions& options, std::size_t channels,
                          const std::optional<Model>& start);

// If the device fails in either of these, the image can still be given to another.

/// k-means, EM and annealing, as far as the options ask. A model to `start` from brings its labels,
/// and takes the place of k-means unless that is the last stage.
Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device, const std::optional<Model>& start = std::nullopt);

/// Gives each voxel the model's most likely class; a tie goes to the lowest label.
Segmentation classify(Image& image, Model model, Device& device);

}  // namespace voxseg
