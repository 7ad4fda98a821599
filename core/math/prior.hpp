// What a class's prior probability at a voxel adds to its cost there.
#pragma once

#include <cstdint>

#include "core/math/portable.hpp"

namespace voxseg {

/// Minus log2 of the probability, in steps of 1 / kPriorStepsPerBit.
using PriorCode = std::uint8_t;
constexpr float kPriorStepsPerBit = 16;
/// The probability is 0.
constexpr PriorCode kRuledOut = 255;

/// The code of a cost in bits. It never rules a class out.
VOXSEG_HOST_DEVICE PriorCode code_of_bits(float bits) {
  return static_cast<PriorCode>(
      rounded_product(at_most(at_least(bits, 0) * kPriorStepsPerBit, kRuledOut - 1), 1));
}

/// `unit` is the bits that a step costs.
VOXSEG_HOST_DEVICE float with_prior(float cost, PriorCode code, float unit) {
  // More than any likelihood makes up for, and yet finite.
  constexpr float kRuledOutSteps = 1 << 20;
  const auto steps = static_cast<float>(code);
  return fmaf(code == kRuledOut ? kRuledOutSteps : steps, unit, cost);
}

}  // namespace voxseg
