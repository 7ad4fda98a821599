// The scores of cuda/ops/passes/scores.hpp; and from them k-means, EM, class sums and labelling for
// what no faster kernel takes: more than 16 channels, a table too large for shared memory, or
// priors with few channels; and raw sums without tensor cores.
//
// A thread takes a voxel, and holds its channels in registers (up to 16) or local memory. The
// classes come through the cache, the same for a whole warp. A warp adds up a class's sums only if
// one of its voxels has a share in the class.
#include "cuda/ops/passes/raw_kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {
namespace {

/// The classes of a block's group.
struct Group {
  __device__ explicit Group(const ScoredBatch& batch)
      : first(blockIdx.x % batch.groups * batch.group_classes),
        end(min(first + batch.group_classes, batch.terms.classes)) {}

  unsigned first;
  unsigned end;
};

/// Calls `visit(site, whether it exists)` in every lane, for the block's share of the sites.
template <class Visit>
__device__ void for_group_sites(const ScoredBatch& batch, const Visit& visit) {
  for (std::uint32_t start = blockIdx.x / batch.groups * kBlockThreads; start < batch.sites.count;
       start += gridDim.x / batch.groups * kBlockThreads) {
    const std::uint32_t site = start + threadIdx.x;
    visit(min(site, batch.sites.count - 1), site < batch.sites.count);
  }
}

/// `score_of(index, k, x)` gives a score.
template <unsigned kRoom, class ScoreOf>
__device__ void score_group(const ScoredBatch& batch, const ScoreOf& score_of) {
  await_previous_kernel();
  const Group group(batch);
  const Patch& patch = batch.sites.patch;
  for_group_sites(batch, [&](std::uint32_t site, bool exists) {
    const std::uint64_t index = patch.index(batch.sites[site]);
    if (!exists || patch.labels[index] == kOutside) return;
    Point<kRoom> x;
    batch.samples.load(index, x);
#pragma unroll 1
    for (unsigned k = group.first; k < group.end; ++k)
      batch.scores.of(site)[k] = score_of(index, k, x);
  });
}

template <unsigned kRoom>
__global__ void __launch_bounds__(kBlockThreads)
    score(const VOXSEG_GRID_CONSTANT ScoreArguments arguments) {
  score_group<kRoom>(arguments, [&](std::uint64_t index, unsigned k, const Point<kRoom>& x) {
    return arguments.is_distance ? distance(arguments.terms, k, x) : arguments.cost_at(index, k, x);
  });
}

__global__ void __launch_bounds__(kBlockThreads)
    score_centred(const VOXSEG_GRID_CONSTANT GeneralRawArguments arguments) {
  const RawSums& raw = arguments.raw;
  score_group<RawSums::kMostChannels>(arguments, [&](std::uint64_t index, unsigned k, auto x) {
    x.for_first(arguments.terms.channels, [&](unsigned i) { x.at[i] = raw.centred(i, x.at[i]); });
    const float own = shifted_cost(arguments.terms, k, x);
    if (arguments.priors == nullptr) return own;
    return with_prior(own, arguments.priors[k * arguments.samples.plane + index],
                      arguments.prior_unit);
  });
}

__device__ bool is_within(const ClampedSamples& samples, std::uint64_t index) {
  bool holds = true;
  for (unsigned i = 0; i < samples.channels; ++i) {
    const float sample = samples.samples[i * samples.plane + index];
    holds &= clamp_to(samples.windows[i], sample) == sample;
  }
  return holds;
}

/// Of a voxel that is inside. In EM it turns the scores into densities.
__device__ float verdict_of(const GeneralArguments& arguments, std::uint64_t index,
                            Scores::OfSite scores, Counter& cost) {
  const unsigned classes = arguments.terms.classes;
  if (arguments.pass != PassKind::assign && !is_within(arguments.samples, index)) return 0;
  if (arguments.pass == PassKind::label_moments) return arguments.labels[index];
  Cheapest best;
  for (unsigned k = 0; k < classes; ++k) best.offer(k, scores[k]);
  if (arguments.pass == PassKind::assign) arguments.labels[index] = static_cast<Label>(best.label);
  if (arguments.pass != PassKind::mixture_moments) return static_cast<float>(best.label);
  float total = 0;
  for (unsigned k = 0; k < classes; ++k)
    total += scores[k] = relative_density(scores[k], best.score);
  cost += widen(mixture_cost(best.score, total));
  return share_per_density(total);
}

__global__ void __launch_bounds__(kBlockThreads)
    give_verdicts(const VOXSEG_GRID_CONSTANT GeneralArguments arguments) {
  await_previous_kernel();
  Counter cost = 0;
  for_own(arguments.sites.count, [&](std::uint32_t site) {
    const std::uint64_t index = arguments.sites.patch.index(arguments.sites[site]);
    const Scores::OfSite scores = arguments.scores.of(site);
    scores[arguments.terms.classes] =
        arguments.labels[index] == kOutside ? 0 : verdict_of(arguments, index, scores, cost);
  });
  add_for_warp(arguments.counters[kTotalCounter], cost);
}

/// Every lane must call it. Lane i keeps sum i of each 32, so that their atomics are one access.
template <unsigned kRoom>
__device__ void add_class(const TermTable& terms, unsigned k, const Point<kRoom>& x, float share,
                          Counter* sums) {
  const unsigned lane = threadIdx.x % kWarpLanes;
  Counter* target = sums + lane;
  unsigned index = 0;
  std::uint32_t kept = 0;
  const auto flush = [&] {
    if (kept != 0) atomicAdd(target, widen(kept));
    target += kWarpLanes;
    kept = index = 0;
  };
  for_moments(terms, k, x, share, [&](std::uint32_t term) {
    const std::uint32_t sum = warp_sum(term);
    if (lane == index) kept = sum;
    if (++index == kWarpLanes) flush();
  });
  flush();
}

template <unsigned kRoom>
__global__ void __launch_bounds__(kBlockThreads)
    add_shares(const VOXSEG_GRID_CONSTANT GeneralArguments arguments) {
  extern __shared__ Counter group_sums[];
  const TermTable& terms = arguments.terms;
  const Group group(arguments);
  const unsigned count = (group.end - group.first) * terms.stride();
  for (unsigned i = threadIdx.x; i < count; i += kBlockThreads) group_sums[i] = 0;
  __syncthreads();
  await_previous_kernel();
  for_group_sites(arguments, [&](std::uint32_t site, bool exists) {
    const Scores::OfSite scores = arguments.scores.of(site);
    const float verdict = exists ? scores[terms.classes] : 0;
    Point<kRoom> x;
    bool is_loaded = false;
#pragma unroll 1
    for (unsigned k = group.first; k < group.end; ++k) {
      float share = verdict == static_cast<float>(k + 1) ? kWholeShare : 0;
      if (arguments.pass == PassKind::mixture_moments)
        share = verdict == 0 ? 0 : scores[k] * verdict;
      if (!__any_sync(kAllLanes, share >= kLeastShare)) continue;
      if (!is_loaded) arguments.samples.load(arguments.sites.patch.index(arguments.sites[site]), x);
      is_loaded = true;
      add_class(terms, k, x, share, group_sums + (k - group.first) * terms.stride());
    }
  });
  __syncthreads();
  Counter* sums = arguments.counters + kFirstSumCounter + group.first * terms.stride();
  for (unsigned i = threadIdx.x; i < count; i += kBlockThreads) {
    if (group_sums[i] != 0) atomicAdd(&sums[i], group_sums[i]);
  }
}

/// The block lays out its sites' levels, and then for each class a thread takes a sum.
__global__ void __launch_bounds__(kBlockThreads)
    add_raw_shares(const VOXSEG_GRID_CONSTANT GeneralRawArguments arguments) {
  __shared__ std::uint32_t levels[kBlockThreads][RawSums::kConstant + 1];
  __shared__ std::uint32_t weights[kBlockThreads];
  const RawSums& raw = arguments.raw;
  const Group group(arguments);
  await_previous_kernel();
  for_group_sites(arguments, [&](std::uint32_t site, bool exists) {
    const Scores::OfSite scores = arguments.scores.of(site);
    const float verdict = exists ? scores[raw.classes] : 0;
    Point<RawSums::kMostChannels> x;
    arguments.samples.load(arguments.sites.patch.index(arguments.sites[site]), x);
    x.for_first(arguments.terms.channels, [&](unsigned i) {
      levels[threadIdx.x][i] = raw.level(i, raw.centred(i, x.at[i]));
    });
    levels[threadIdx.x][RawSums::kConstant] = RawSums::kHalf;
    for (unsigned k = group.first; k < group.end; ++k) {
      weights[threadIdx.x] = verdict == 0 ? 0 : weight_term(scores[k] * verdict);
      if (__syncthreads_or(weights[threadIdx.x] != 0) == 0) continue;
      for (unsigned sum = threadIdx.x; sum < raw.sums; sum += kBlockThreads) {
        const RawSums::Factors factors = raw.factors[sum];
        std::uint64_t part = 0;
        for (unsigned i = 0; i < kBlockThreads; ++i) {
          if (weights[i] == 0) continue;
          part += std::uint64_t{weights[i]} *
                  RawSums::product(levels[i][factors.first], levels[i][factors.second]);
        }
        add_raw_part(raw, arguments.counters, k, sum, part);
      }
      __syncthreads();
    }
  });
}

}  // namespace

Kernel<GeneralRawArguments> centred_score_kernel() {
  return {"scoring the classes", score_centred};
}

Kernel<GeneralRawArguments> general_raw_kernel() {
  return {"a pass over the channels", add_raw_shares};
}

Kernel<ScoreArguments> score_kernel(const TermTable& terms) {
  return {"scoring the classes", terms.channels <= 4
                                     ? score<4>
                                     : (terms.channels <= 16 ? score<16> : score<kMaxChannels>)};
}

Kernel<GeneralArguments> verdict_kernel() {
  return {"a pass over the scores", give_verdicts};
}

Kernel<GeneralArguments> general_sums_kernel(const TermTable& terms, std::uint32_t group_classes) {
  return {"a pass over the channels",
          terms.channels <= 4 ? add_shares<4> : add_shares<kMaxChannels>,
          sizeof(Counter) * group_classes * terms.stride()};
}

}  // namespace voxseg::cuda
