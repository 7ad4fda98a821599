// What the EM pass over one channel needs to do without its clamps.
#pragma once

#include "core/math/channels.hpp"

namespace voxseg::cuda {

constexpr unsigned kMostPlainClasses = 5;

/// Of deviations, so that costs shrink by kMaxExcessCost.
constexpr float kShrinkage = 8;
static_assert(kShrinkage * kShrinkage == kMaxExcessCost);

/// A range of floats by their bits, as newer GPUs take the extreme of three integers in one
/// instruction. Bits grow with the magnitude, and those of negative floats are the larger.
struct BitRange {
  std::uint32_t most;
  /// The least bits; or with both signs, the most that a positive float may have.
  std::uint32_t other;
  bool has_both_signs;
};

struct PlainTerms {
  /// The part of the window in which no clamp changes a term. It may be empty.
  BitRange range;
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): std::array is host-only.
  ClassTerm shrunk[kMostPlainClasses];
};

/// The range is empty for a table with more channels or classes.
PlainTerms plain_terms(const TermTable& terms, Window window);

}  // namespace voxseg::cuda
