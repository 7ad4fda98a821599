#pragma once

#include "core/base/model.hpp"
#include "core/fit/survey.hpp"

namespace voxseg {

/// Counts the voxels with a sample beyond its window. With one channel they get the darkest or the
/// brightest class; by density they would go to the widest.
std::uint64_t label_outliers(Image& image, const Survey& survey, const Model& model);

}  // namespace voxseg
