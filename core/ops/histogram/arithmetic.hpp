#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// Counts the voxels inside that have each code.
struct CountCodes {
  const std::uint16_t* codes;
  /// kAllCodes of them, on the host. Both forms add to them.
  std::int64_t* counts;
};

void on_cpu(const CountCodes& op, const Slab& slab);
void on_gpu(const CountCodes& op, const Slab& slab);

}  // namespace voxseg
