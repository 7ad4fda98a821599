#pragma once

#include "core/ops/filter/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// Of the first channel: its values plus `zero`.
Volume<Level> levels_of(const Scan& scan, double zero);

template <class Rule>
Volume<Level> filtered(const Scan& scan, const Volume<Level>& levels, Rule rule,
                       std::span<const Tap<Level>> taps);

}  // namespace voxseg
