#pragma once

#include <string>

#include "app/json.hpp"
#include "core/algo/pipeline.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::app {

/// For stdout.
std::string class_table(const std::vector<ClassSummary>& classes);

/// JSON. It names no file, so it can be shared where paths cannot.
std::string report_of(const Segmentation& result, const io::LoadedImage& input,
                      const Json& options);

/// With the defaults that were in force.
Json json_of(const SegmentOptions& options);

}  // namespace voxseg::app
