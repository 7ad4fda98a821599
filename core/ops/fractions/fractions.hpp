#pragma once

#include "core/math/site_update.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// See `Fractions`.
struct Mixes {
  Volume<Label> bases;
  Volume<Label> partners;
  Volume<float> parts;
};

Mixes find_mixes(const Scan& scan, std::span<const Window> windows, const TermTable& pure,
                 NeighbourWeights weights, bool has_lone_classes);

/// For each class, the part of each voxel that it fills. Class k has the volume `places[k]`, unless
/// that is `kNoPlace`.
Volume<float> fractions_of(const Scan& scan, const Mixes& mixes,
                           std::span<const std::uint8_t> places);

}  // namespace voxseg
