// Finds out whether the noise has heavy tails, by counting spikes: voxels that lie far from
// neighbours which agree with one another. core/ops/spikes removes them.
#pragma once

#include <optional>

#include "core/model/intensity_statistics.hpp"

namespace voxseg {

/// If the noise has heavy tails, the margins with which to remove its spikes. Single voxels on one
/// side alone may be a class, so they do not count where there `is_class_to_spare`.
std::optional<std::vector<float>> spike_margins(const Scan& scan, bool is_class_to_spare);

/// A window for each channel. A few spikes always stay, and they may lie at any distance.
std::vector<Window> windows_without_tails(const Scan& scan);

}  // namespace voxseg
