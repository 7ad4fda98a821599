// What the options hold, read back through their rows.
#pragma once

#include "core/run/options/table.hpp"

namespace voxseg::run {

/// The report's "options": the settings of a run that had these `options`, with the defaults that
/// were in force.
Json reported_options(SegmentRequest request, const SegmentOptions& options, bool has_atlas);

using SegmentTable = Options (*)(SegmentRequest&);

/// Of all that a request says about its results, but for the contents of its files. A row that is
/// added to the table changes it only where its value is not the default, or the preset's.
std::string options_digest(const SegmentRequest& request, SegmentTable table = segment_options);

}  // namespace voxseg::run
