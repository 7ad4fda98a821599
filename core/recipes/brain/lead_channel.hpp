// Chooses the channel of a head that the atlas is registered to.
//
// One channel is enough for that, and several would make its histograms sparse. The others may lack
// part of the head, and a FLAIR's lesions would mislead the atlas.
#pragma once

#include "core/atlas/atlas_fit.hpp"
#include "core/recipes/brain/foreground.hpp"

namespace voxseg {

/// The scan with calibrations in which each channel that goes far below 0 starts at 0 instead. That
/// makes magnitudes again of a signed MP2RAGE, or of a scan that was centred.
Scan as_magnitudes(Scan scan);

/// That of the first channel that is not noisy, or else of the first.
Foreground clearest_foreground(Foreground first, const Scan& scan, const Volume<Label>& ignored);

/// The first channel, unless another that covers as much of the brain tells cortex from white
/// matter clearly better. The inputs have all channels.
std::size_t lead_channel(const AtlasFitInputs& inputs);

}  // namespace voxseg
