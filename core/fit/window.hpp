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

Values within(const Values& values, Window window);

/// It keeps at least `classes` of the values, of which there must be so many.
Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes,
                     const std::optional<Noise>& noise);

}  // namespace voxseg
