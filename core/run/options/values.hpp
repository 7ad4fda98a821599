// What the options hold, read back through their rows.
#pragma once

#include "core/run/options/table.hpp"

namespace voxseg::run {

/// The settings as far as the request alone decides them, with the defaults that follow from it.
Json requested_settings(SegmentRequest request);

/// The report's "options": the settings of a run in which these options were in force.
Json reported_options(SegmentRequest request, const FitOptions& in_force, bool has_atlas);

/// Of all that a request says about its results, but for the contents of its files. It takes in
/// only what differs from the preset's defaults, so a new row does not change it.
std::string options_digest(const SegmentRequest& request);

}  // namespace voxseg::run
