// Gives each voxel the most probable class of a saved model, and fits nothing.
#pragma once

#include "core/recipes/segmentation.hpp"

namespace voxseg {

/// The image is the one that the scan was uploaded from, and gets the labels. A tie goes to the
/// lowest. The stage follows those that it is given. Only a result that a preview is to show has a
/// sample, and a copy of the model.
Segmentation classify(const Scan& scan, Image& image, const Model& model, bool is_shown = false,
                      StageLog stages = {});

Demand demand_to_classify(const Image& image, const Model& model);

}  // namespace voxseg
