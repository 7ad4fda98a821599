#pragma once

#include <string>
#include <vector>

#include "core/algo/class_summary.hpp"
#include "core/algo/outcome.hpp"
#include "core/algo/survey.hpp"
#include "core/backend.hpp"
#include "core/image.hpp"
#include "core/options.hpp"

namespace voxseg {

struct Segmentation {
  std::string device;
  LaunchRecord launches;
  std::vector<StageRecord> stages;
  std::vector<ClassSummary> classes;
  /// Voxels beyond the survey's window: labelled, but left out of the fits.
  std::uint64_t outlier_voxels = 0;
  std::string labels_digest;
};

Voxels voxels_of(Image& image, Window window);

/// k-means, EM and annealing, as far as the options ask. The result is left in `image.labels`.
/// If the device fails, the image can still be given to another.
Segmentation segment(Image& image, const Survey& survey, const SegmentOptions& options,
                     Device& device);

}  // namespace voxseg
