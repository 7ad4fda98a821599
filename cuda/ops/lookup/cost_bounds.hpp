// Lower bounds on the costs of a diagonal LookupTable, in a form that is one matrix product.
//
// With y = x - centre, a class costs T = normaliser + sum (s y + t)^2. Its bound is
//
//   L = sum (1 - e) s^2 y^2 + sum 2 s t y + (1 - e) (normaliser + sum t^2) = T - e M,
//
// where M = normaliser + sum (s^2 y^2 + t^2). As parts of M, rounding the factors to TF32 moves L
// by at most 2^-9, the class's index in its last 11 bits by 2^-11, and the additions here and in
// `lookup_cost` by 2^-13. So with e = 3 * 2^-10 no computed bound exceeds its computed cost.
#pragma once

#include <optional>
#include <vector>

#include "cuda/ops/lookup/kernels.hpp"

namespace voxseg::cuda {

struct CostBounds {
  std::vector<float> centres;
  /// Stage by stage, as ShortlistArguments says.
  std::vector<float> stages;
};

/// The size of the stages, in floats.
std::size_t bounds_size(const LookupTable& table);

/// Nothing if a factor is so large or so small that a product might leave a float's range.
std::optional<CostBounds> bounds_of(const LookupTable& table);

}  // namespace voxseg::cuda
