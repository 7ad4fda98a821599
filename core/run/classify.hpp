#pragma once

#include "core/run/labelling.hpp"

namespace voxseg::run {

/// From the request's inputs to its committed outputs.
Finished classify_files(const ClassifyRequest& request, Context& context);

}  // namespace voxseg::run
