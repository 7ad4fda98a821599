#pragma once

#include <string>

#include "core/io/stored_voxels.hpp"
#include "core/recipes/segmentation.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

/// It names no input, so it can be shared where paths cannot; `more` may.
Json report_of(const Segmentation& result, const io::LoadedImage& input, const Json& more);

/// The keys `atlas`, `intracranial_ml` and `noise`, as far as the result has them.
Json fit_json(const Segmentation& result);

}  // namespace voxseg::run
