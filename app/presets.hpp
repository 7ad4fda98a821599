#pragma once

#include <array>

#include "app/commands.hpp"
#include "app/option_names.hpp"

namespace voxseg::app {

enum class Preset { brain, brain_t2, ct };

constexpr auto kPresets = std::to_array<Named<Preset>>(
    {{"brain", Preset::brain}, {"brain-t2", Preset::brain_t2}, {"ct", Preset::ct}});

/// Sets the preset's options. It comes first, so that any other option can replace them.
void apply_preset(Preset preset, SegmentCommand& command);

/// Drops what a preset says of its classes, for a job that has others.
void forget_preset_classes(SegmentOptions& options);

}  // namespace voxseg::app
