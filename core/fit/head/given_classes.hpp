#pragma once

#include <span>

#include "core/math/prior.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The user's, on the scan's grid. Either or both may be empty.
struct GivenClasses {
  std::span<const PriorCode> priors;
  std::span<const std::uint16_t> init;
};

/// Whether one lies outside the brain, as the skull and the scalp do among SPM's priors.
bool has_class_beyond(const Scan& scan, const Scan& brain, GivenClasses given);

}  // namespace voxseg
