#pragma once

#include "core/ops/summary/arithmetic.hpp"
#include "cuda/runtime/kernel.hpp"

namespace voxseg::cuda {

struct SummaryArguments : Summarise {
  std::uint64_t first_tile;
  std::uint32_t tiles;
  Counter* counters;
};

Kernel<SummaryArguments> summary_kernel();

}  // namespace voxseg::cuda
