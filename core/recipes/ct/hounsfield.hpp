// Whether a scan's values are Hounsfield units, by where its air and its tissue lie.
#pragma once

#include <optional>
#include <string>

#include "core/ops/scan.hpp"

namespace voxseg {

/// A sample of the first channel's values, in the input's units and in rising order.
std::vector<double> sorted_values(const Scan& scan);

/// It gives nothing if such values can be Hounsfield units.
std::optional<std::string> why_not_hounsfield(std::span<const double> values);

/// Throws an input error unless they can be. The scan is the whole image, whose padding is not
/// judged, whether or not that has been left out.
void require_hounsfield(const Scan& scan, const Image& image);

}  // namespace voxseg
