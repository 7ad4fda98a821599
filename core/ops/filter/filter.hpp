#pragma once

#include "core/ops/filter/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// Of the first channel: its values plus `zero`. A `label_step` of kLevels gives each of up to 15
/// labels a range of its own, for a joint histogram.
Volume<Level> levels_of(const Scan& scan, double zero, int label_step = 0);

template <class Rule>
Volume<Level> filtered(const Scan& scan, const Volume<Level>& levels, Rule rule,
                       std::span<const Tap<Level>> taps);

}  // namespace voxseg
