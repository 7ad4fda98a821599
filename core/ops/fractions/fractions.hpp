#pragma once

#include "core/math/site_update.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// For each of the `pure` classes, the part of each voxel that it fills. Class k has the volume
/// `places[k]`, unless that is `kNoPlace`.
Volume<float> find_fractions(const Scan& scan, std::span<const Window> windows,
                             const TermTable& pure, NeighbourWeights weights,
                             std::span<const std::uint8_t> places);

}  // namespace voxseg
