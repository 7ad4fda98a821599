#pragma once

#include "core/fit/survey.hpp"

namespace voxseg {

/// Whether there is any noise to remove.
bool is_noisy(const Survey& survey);

/// The scan, which is from `in_floats`, with non-local means for samples.
Scan denoised(Scan scan, const Survey& survey);

}  // namespace voxseg
