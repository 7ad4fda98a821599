#pragma once

#include <string>

#include "core/fit/pipeline.hpp"
#include "core/io/stored_voxels.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

/// It names no input, so it can be shared where paths cannot; `more` may.
Json report_of(const Segmentation& result, const io::LoadedImage& input, const Json& more);

/// For each channel, in the input's units; null where it could not be measured.
Json noise_json(const Survey& survey);

/// The keys `atlas` and `intracranial_ml`.
Json head_json(const HeadPlace& place);

}  // namespace voxseg::run
