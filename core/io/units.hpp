#pragma once

#include <optional>
#include <string>

namespace voxseg::io {

/// The millimetres in a unit of length, as people and programs spell it.
std::optional<double> mm_per_unit(std::string unit);

/// The warning for one that is not known.
std::string unknown_unit_warning();

}  // namespace voxseg::io
