// The constants of a fast sweep's quick way (cuda/fast_sweep.cu). As launch parameters they take
// none of a thread's registers.
#pragma once

#include "cuda/row_weights.hpp"

namespace voxseg::cuda {

/// A move counts as its loyalty plus 1 / kMarks, in units of kLoyaltyUnit. A float then holds a
/// cell's sum exactly, and with it the number of moves.
constexpr std::uint32_t kMarks = 64;
constexpr float kLoyaltyUnit = 0x1p-22F;

struct QuickRule {
  /// Of a row that has others on all sides.
  RowWeights weights;
  /// Per kLoyaltyUnit.
  float coupling;
  /// A slack that is further than this from its resistance decides as in the exact way.
  float least_margin;
};

inline QuickRule quick_rule(const SweepRule& rule) {
  constexpr float kHardwareLogError = 1e-5F;
  constexpr float kLoyaltyError = 1.0F / kMarks + 0x1p-21F * 26 * kFullWeight;
  return {row_weights(rule.weights, {}), rule.coupling / kLoyaltyUnit,
          rule.temperature * (kDrawLogError + kHardwareLogError) + rule.coupling * kLoyaltyError};
}

}  // namespace voxseg::cuda
