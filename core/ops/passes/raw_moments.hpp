// The host's side of core/ops/passes/raw_sums.hpp.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/ops/passes/raw_sums.hpp"

namespace voxseg {

/// Nothing if the pass is to round each class's terms, as `for_moments` does: where that is as
/// quick, or a class is too narrow for the levels that span the windows. No device has a say in it.
std::optional<RawSums> raw_sums_for(PassKind pass, const TermTable& terms, const Window* windows);

/// The values of the table that `shifted_cost` takes.
std::vector<float> shifted_terms(const RawSums& raw, const TermTable& terms);

/// A Moments' sums, from the counters of the raw ones.
std::vector<std::int64_t> central_sums(const RawSums& raw, const TermTable& terms,
                                       std::span<const std::int64_t> counts);

}  // namespace voxseg
