#pragma once

#include "core/ops/filter/arithmetic.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

/// Of the first channel: its values plus `zero`. A `label_step` of kLevels gives each of up to 15
/// labels a range of its own, for a joint histogram.
Volume<Level> levels_of(const Scan& scan, double zero, int label_step = 0);

// core/ops/filter/arithmetic.hpp says what these do.

Volume<Level> blurred(const Scan& scan, const Volume<Level>& levels, std::size_t axis);

Region exceeded_in(const Region& region, const Volume<Level>& levels, std::span<const Site> offsets,
                   Excess least);

}  // namespace voxseg
