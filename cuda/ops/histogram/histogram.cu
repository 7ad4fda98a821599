// A thread takes a cell of 16 voxels, at 3 bytes each, and counts a run of one code at once. Codes
// start from a scan's lowest value, so most scans have only low ones, which a block counts in
// shared memory.
#include "core/device/layout.hpp"
#include "cuda/ops/histogram/kernels.hpp"
#include "cuda/ops/sites.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kLowCodes = 8192;

__global__ void __launch_bounds__(kBlockThreads) count_codes(const HistogramArguments arguments) {
  __shared__ std::uint32_t low[kLowCodes];
  for (unsigned code = threadIdx.x; code < kLowCodes; code += kBlockThreads) low[code] = 0;
  __syncthreads();
  std::uint32_t greatest = 0;
  for_own(arguments.cells, [&](std::uint32_t cell) {
    const uint4 labels = reinterpret_cast<const uint4*>(arguments.labels)[cell];
    const uint4* pair = reinterpret_cast<const uint4*>(arguments.codes) + 2 * cell;
    const uint4 halves[2] = {pair[0], pair[1]};
    const auto code_at = [&](unsigned i) {
      return word_of(halves[i / 8], i / 2 % 4) >> i % 2 * 16 & 0xFFFF;
    };
    std::uint32_t run = 0;
    unrolled<kCellVoxels>([&](unsigned i) {
      const std::uint32_t code = code_at(i);
      run += byte_of(word_of(labels, i / 4), i % 4) != kOutside ? 1 : 0;
      if (run == 0 || (i + 1 < kCellVoxels && code_at((i + 1) % kCellVoxels) == code)) return;
      if (code < kLowCodes) {
        atomicAdd(&low[code], run);
      } else {
        atomicAdd(&arguments.counts[code], Counter{run});
      }
      greatest = max(greatest, code);
      run = 0;
    });
  });
  __syncthreads();
  for (unsigned code = threadIdx.x; code < kLowCodes; code += kBlockThreads) {
    if (low[code] != 0) atomicAdd(&arguments.counts[code], Counter{low[code]});
  }
  // The look spares most threads the atomic.
  if (greatest > __ldcg(&arguments.counts[kAllCodes]))
    atomicMax(&arguments.counts[kAllCodes], Counter{greatest});
}

}  // namespace

Kernel<HistogramArguments> histogram_kernel() {
  return {"a histogram", count_codes};
}

}  // namespace voxseg::cuda
