#pragma once

#include <string>

#include "app/json.hpp"
#include "core/fit/pipeline.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::app {

/// For stdout.
std::string class_table(const std::vector<ClassSummary>& classes);

/// JSON. It names no input, so it can be shared where paths cannot; `more` may.
std::string report_of(const Segmentation& result, const io::LoadedImage& input, const Json& more);

/// With the defaults that were in force.
Json json_of(const SegmentOptions& options, const std::string& preset, bool has_priors);

/// For each channel, in the input's units; null where it could not be measured.
Json noise_json(const Survey& survey);

}  // namespace voxseg::app
