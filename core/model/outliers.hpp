// Which of a channel's values are outliers: those beyond fences, like Tukey's (1977), that lie half
// of a trimmed range outside that range.
#pragma once

#include <optional>
#include <vector>

#include "core/math/gaussian.hpp"
#include "core/model/noise.hpp"
#include "core/model/optimal_partition.hpp"

namespace voxseg {

/// An outlier lies so many standard deviations from every class. A Gaussian has under a millionth
/// of its values beyond that.
constexpr double kOutlierSds = 5;

/// A histogram with a bin for each distinct sample, in rising order.
using Values = std::vector<ValueCount>;

/// It leaves out the samples that are too large to be fitted.
Values count_floats(std::span<const float> samples);

Values within(const Values& values, Window window);

/// Whether the least or the greatest value has taken in the noise that lay beyond it.
bool is_clipped(const Values& values, double noise);

/// The fences. They keep at least `classes` of the values, of which there must be so many.
Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes,
                     const std::optional<Noise>& noise);

}  // namespace voxseg
