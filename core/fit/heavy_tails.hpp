#pragma once

#include <optional>

#include "core/fit/survey.hpp"

namespace voxseg {

/// If the noise has heavy tails, the margins with which to remove its spikes. Single voxels on one
/// side alone may be a class, so they do not count where there `is_class_to_spare`.
std::optional<std::vector<float>> spike_margins(const Scan& scan, bool is_class_to_spare);

/// For each channel. A few spikes always stay, and they may lie at any distance.
std::vector<Window> windows_without_tails(const Scan& scan);

}  // namespace voxseg
