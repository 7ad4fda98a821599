#pragma once

#include "core/math/label.hpp"
#include "cuda/runtime/kernel.hpp"

namespace voxseg::cuda {

struct HistogramArguments {
  /// Both start at a cell.
  const Label* labels;
  const std::uint16_t* codes;
  std::uint32_t cells;
  /// For each of kAllCodes, and then the greatest code that was counted.
  Counter* counts;
};

Kernel<HistogramArguments> histogram_kernel();

}  // namespace voxseg::cuda
