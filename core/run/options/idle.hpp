// Warnings about the options that a user gave, and that a run had no use for. They follow the run,
// as the scan can decide whether an atlas labels it.
#pragma once

#include "core/recipes/segmentation.hpp"
#include "core/run/request.hpp"

namespace voxseg::run {

void warn_of_idle_options(const ClassifyRequest& request, const Subject& subject, Context& context);
void warn_of_idle_options(const SegmentRequest& request, const Subject& subject,
                          const Segmentation& result, Context& context);

}  // namespace voxseg::run
