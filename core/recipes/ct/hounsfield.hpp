// Whether a scan's values are Hounsfield units, by where its air and its tissue lie.
#pragma once

#include <optional>
#include <string>

#include "core/ops/scan.hpp"

namespace voxseg {

/// A sample of the first channel's values, in the input's units and in rising order.
std::vector<double> sorted_values(const Scan& scan);

/// Where such values have their air, or -1000 if they have none.
double air_value(std::span<const double> values);

/// It gives nothing if such values can be Hounsfield units.
std::optional<std::string> why_not_hounsfield(std::span<const double> values);
/// The same for a scan that is the whole image. Its padding is not judged, whether or not that has
/// been left out.
std::optional<std::string> why_not_hounsfield(const Scan& scan, const Image& image);

/// Throws an input error unless its values can be.
void require_hounsfield(const Scan& scan, const Image& image);

}  // namespace voxseg
