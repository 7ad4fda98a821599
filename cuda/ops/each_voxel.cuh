// The GPU form that an operation gets from its arithmetic (core/ops/arithmetic.hpp). A thread takes
// a voxel or an item, and reads its neighbours through the cache.
#pragma once

#include <type_traits>

#include "core/ops/arithmetic.hpp"
#include "cuda/ops/sites.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

template <class Start, class Op>
struct With : Start {
  Op op;
};

template <class Op>
__global__ void __launch_bounds__(kBlockThreads)
    each_voxel(const VOXSEG_GRID_CONSTANT With<SitesArguments, Op> arguments) {
  const Sites& sites = arguments.sites;
  if constexpr (std::is_void_v<decltype(arguments.op(sites.patch, Site{}))>) {
    for_own(sites.count, [&](std::uint32_t index) { arguments.op(sites.patch, sites[index]); });
  } else {
    Counter sum = 0;
    for_own(sites.count,
            [&](std::uint32_t index) { sum += arguments.op(sites.patch, sites[index]); });
    add_for_warp(arguments.counters[0], sum);
  }
}

struct Tally {
  Counter* counters;

  __device__ void operator()(std::uint32_t index, std::int64_t amount) const {
    if (amount != 0) atomicAdd(&counters[index], static_cast<Counter>(amount));
  }
};

/// Calls `work(tally)`. All threads would queue for a few counters, so a block first sums those in
/// its shared memory.
template <class Work>
__device__ void with_tally(Counter* counters, std::uint32_t count, const Work& work) {
  __shared__ Counter own[kBlockThreads];
  if (count > kBlockThreads) return work(Tally{counters});
  own[threadIdx.x] = 0;
  __syncthreads();
  work(Tally{own});
  __syncthreads();
  Tally{counters}(threadIdx.x, static_cast<std::int64_t>(own[threadIdx.x]));
}

template <class Op>
__global__ void __launch_bounds__(kBlockThreads)
    each_item(const VOXSEG_GRID_CONSTANT With<ItemsArguments, Op> arguments) {
  await_previous_kernel();
  const auto apply = [&](const auto& visit) {
    for_own(static_cast<std::uint32_t>(arguments.end - arguments.begin),
            [&](std::uint32_t index) { visit(arguments.begin + index); });
  };
  if constexpr (std::is_base_of_v<Tallying, Op>) {
    with_tally(arguments.counters, arguments.op.counters, [&](const Tally& tally) {
      apply([&](std::uint64_t item) { arguments.op(item, tally); });
    });
  } else {
    apply([&](std::uint64_t item) { arguments.op(arguments.patch, item); });
  }
}

/// An item has so many `threads` of the kernel.
template <class Op>
void run_items(const Op& op, const Slab& slab, void (*kernel)(With<ItemsArguments, Op>),
               unsigned threads) {
  With<ItemsArguments, Op> arguments{{}, op};
  run_over_items(slab, Kernel<decltype(arguments)>(Op::kName, kernel), op.cost(), op.items, threads,
                 arguments, sizeof(arguments));
}

template <class Op>
void run_each(const Op& op, const Slab& slab) {
  if constexpr (std::is_base_of_v<OverItems, Op>) {
    run_items(op, slab, each_item<Op>, 1);
  } else {
    With<SitesArguments, Op> arguments{{}, op};
    run_over_sites(slab, Kernel<decltype(arguments)>(Op::kName, each_voxel<Op>), op.cost(), 1,
                   arguments, sizeof(arguments));
  }
}

}  // namespace voxseg::cuda

template <class Op>
void voxseg::on_gpu(const Op& op, const Slab& slab) {
  cuda::run_each(op, slab);
}

template <class Op>
void voxseg::in_turn_on_gpu(const Op* ops, std::size_t count, const Slab& slab) {
  using Arguments = cuda::With<cuda::ItemsArguments, Op>;
  std::vector<Arguments> all;
  std::vector<cuda::ItemsStage> stages;
  all.reserve(count);
  for (const Op* op = ops; op != ops + count; ++op)
    stages.push_back({op->cost(), op->items, &all.emplace_back(Arguments{{}, *op})});
  run_over_items(slab, cuda::Kernel<Arguments>(Op::kName, cuda::each_item<Op>), stages, 1,
                 sizeof(Arguments));
}
