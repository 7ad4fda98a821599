#pragma once

#include <optional>
#include <string>

#include "core/ops/scan.hpp"

namespace voxseg {

/// Some thousand of the first channel's values, in the input's units and rising.
std::vector<double> drawn_values(const Scan& scan);

/// From where their air and their tissue lie. Nothing if they can be Hounsfield units.
std::optional<std::string> why_not_hounsfield(std::span<const double> values);

}  // namespace voxseg
