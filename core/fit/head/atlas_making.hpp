#pragma once

#include <functional>

#include "core/base/atlas.hpp"
#include "core/base/buffer.hpp"

namespace voxseg {

struct LabelMap {
  Grid grid;
  Buffer<PartIndex> parts;
};

/// The part that a label map's number stands for. Beside those of kParts, it knows FreeSurfer's
/// parcels and lesions, and the rest of SynthSeg's.
std::optional<PartIndex> part_for_label(std::uint32_t number);

/// Throws an input error unless it holds a human brain with its sides in their places.
void check_label_map(const LabelMap& map);

/// Registers the maps and their mirror images to their own mean, and averages them. `on_round` is
/// told the rounds that are done, and how many there are.
Atlas make_atlas(std::span<const LabelMap> maps, const std::function<void(int, int)>& on_round);

}  // namespace voxseg
