#pragma once

#include "core/fit/segmentation.hpp"
#include "core/run/request.hpp"

namespace voxseg::run {

/// From the request's inputs to its committed outputs.
Segmentation classify_files(const ClassifyRequest& request, Context& context);

}  // namespace voxseg::run
