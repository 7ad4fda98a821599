// Which of a channel's values are outliers.
#pragma once

#include <optional>
#include <vector>

#include "core/fit/noise.hpp"
#include "core/fit/optimal_partition.hpp"
#include "core/math/gaussian.hpp"

namespace voxseg {

/// Distinct samples, rising.
using Values = std::vector<ValueCount>;

/// Without those that are too large to be fitted.
Values count_floats(std::span<const float> samples);

Values within(const Values& values, Window window);

/// Whether the least or the greatest value has taken in the noise that lay beyond it.
bool is_clipped(const Values& values, double noise);

/// It keeps at least `classes` of the values, of which there must be so many.
Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes,
                     const std::optional<Noise>& noise);

}  // namespace voxseg
