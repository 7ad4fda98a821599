// Predicts the worse Dice of grey and white matter, without a reference.
//
// A model's own posteriors foretell its errors where noise, motion or weak contrast make its
// classes overlap. They miss a blur, which the steepest edges show. A regression on degraded scans
// with known labels gives
//
//   score = (a + b certainty + c ln sharpness) order registration
//
// Without contrast, the first factor is no more than the atlas alone reaches. The last two factors
// are 1 unless the classes lie as in no MR contrast, the scan hardly follows the atlas, or it lacks
// part of the brain.
#pragma once

#include "core/recipes/brain/head.hpp"
#include "core/recipes/brain/tissue_model.hpp"

namespace voxseg {

struct HeadQuality {
  Quality quality;
  /// It names the likeliest cause, if the labels are doubtful.
  std::optional<std::string> warning;
};

/// The state has the corrected samples that the model describes.
HeadQuality judge_head(const FitState& state, const Head& head, const TissueModel& model,
                       const AtlasDescription& atlas);

}  // namespace voxseg
