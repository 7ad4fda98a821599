#pragma once

#include "core/run/request.hpp"

namespace voxseg::run {

/// Sets the preset's options. It comes first, so that any other option can replace them.
void apply_preset(Preset preset, SegmentRequest& request);

/// Drops what a preset says of its classes, for a job that has others.
void forget_preset_classes(SegmentOptions& options);

}  // namespace voxseg::run
