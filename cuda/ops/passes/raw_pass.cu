// EM with the sums of core/ops/passes/raw_sums.hpp. It reads 4 bytes a channel, a label and with
// priors a byte a class, and is bound by arithmetic.
//
// A block takes up to four groups of 128 voxels through three steps:
//
//   score   a warp takes a group, or some of its classes, and a lane has four voxels in registers;
//   weigh   a warp turns its group's scores into weights, and its samples into levels;
//   add     a warp takes 32 classes and 8 sums, and on the tensor cores multiplies each byte of the
//           weights by each byte of the levels' products.
#include "cuda/ops/passes/byte_tensor.cuh"
#include "cuda/ops/passes/quad.cuh"
#include "cuda/ops/passes/raw_kernels.hpp"
#include "cuda/ops/passes/steps.cuh"

namespace voxseg::cuda {
namespace {

constexpr unsigned kWeightBytes = 3;
constexpr unsigned kProductBytes = 4;
/// In writing the weights.
constexpr unsigned kClassesAtOnce = 8;

/// A class's weights, byte by byte. The sizes of these rows keep the add step's loads in different
/// banks.
struct __align__(16) WeightRow {
  std::uint32_t bytes[kWeightBytes][kWarpLanes];
  std::uint32_t total;
};
struct LevelRow {
  uint4 quads[kWarpLanes];
  uint4 padding[4];
};
using ScoreRow = float4[kWarpLanes];

/// A group's part of shared memory. Its weights and levels take the place of its scores.
struct GroupSpace {
  __host__ __device__ static unsigned bytes(unsigned classes) {
    const unsigned scored =
        (classes + kClassesAtOnce - 1) / kClassesAtOnce * kClassesAtOnce * sizeof(ScoreRow);
    const unsigned weighed =
        classes * sizeof(WeightRow) + (RawSums::kConstant + 1) * sizeof(LevelRow);
    return scored > weighed ? scored : weighed;
  }

  __device__ GroupSpace(void* groups, unsigned group, unsigned classes)
      : scores(reinterpret_cast<ScoreRow*>(static_cast<char*>(groups) + group * bytes(classes))),
        weights(reinterpret_cast<WeightRow*>(scores)),
        levels(reinterpret_cast<LevelRow*>(weights + classes)) {}

  ScoreRow* scores;
  WeightRow* weights;
  LevelRow* levels;
};

/// A number for each of a lane's voxels.
struct __align__(16) Four {
  __device__ void lower_to(const Four& other) {
    unrolled<4>([&](unsigned v) { at[v] = at_most(other.at[v], at[v]); });
  }

  float at[4];
};

__device__ Four& own_scores(const GroupSpace& space, unsigned k) {
  return reinterpret_cast<Four&>(space.scores[k][threadIdx.x % kWarpLanes]);
}

/// Adds the priors to the lane's scores, and returns their least.
__device__ Four settle_scores(const RawArguments& arguments, const GroupSpace& space,
                              std::uint64_t voxel) {
  Four least{{INFINITY, INFINITY, INFINITY, INFINITY}};
#pragma unroll 4
  for (unsigned k = 0; k < arguments.terms.classes; ++k) {
    Four own = own_scores(space, k);
    if (arguments.priors != nullptr) {
      const std::uint32_t codes = __ldg(reinterpret_cast<const std::uint32_t*>(
          arguments.priors + k * arguments.samples.plane + voxel));
      unrolled<4>([&](unsigned v) {
        own.at[v] = with_prior(own.at[v], byte_of(codes, v), arguments.prior_unit);
      });
      own_scores(space, k) = own;
    }
    least.lower_to(own);
  }
  return least;
}

/// Turns the lane's scores into densities, and returns what turns those into shares.
__device__ Four find_densities(const GroupSpace& space, unsigned classes, Four least,
                               const bool (&counted)[4], Counter& cost) {
  Four total{};
#pragma unroll 8
  for (unsigned k = 0; k < classes; ++k) {
    Four own = own_scores(space, k);
    unrolled<4>(
        [&](unsigned v) { total.at[v] += own.at[v] = relative_density(own.at[v], least.at[v]); });
    own_scores(space, k) = own;
  }
  Four to_share;
  unrolled<4>([&](unsigned v) {
    to_share.at[v] = counted[v] ? share_per_density(total.at[v]) : 0;
    cost += counted[v] ? widen(mixture_cost(least.at[v], total.at[v])) : 0;
  });
  return to_share;
}

/// Every lane must call it. A class's weights overwrite only its own densities and earlier ones.
__device__ void write_weights(const GroupSpace& space, unsigned classes, Four to_share) {
  // This leaves `weight_term` in the first three bytes.
  constexpr float kShift = 0x1p23F / (kWeightUnit / kWholeShare);
  const unsigned lane = threadIdx.x % kWarpLanes;
#pragma unroll 1
  for (unsigned first = 0; first < classes; first += kClassesAtOnce) {
    // Those beyond the last class fall into room to spare.
    Four densities[kClassesAtOnce];
    unrolled<kClassesAtOnce>([&](unsigned i) { densities[i] = own_scores(space, first + i); });
    __syncwarp();
    unrolled<kClassesAtOnce>([&](unsigned i) {
      std::uint32_t shifted[4];
      unrolled<4>(
          [&](unsigned v) { shifted[v] = bits_of(densities[i].at[v] * to_share.at[v] + kShift); });
      const uint4 bytes = transposed_bytes(shifted);
      WeightRow& row = space.weights[first + i];
      unrolled<kWeightBytes>([&](unsigned b) { row.bytes[b][lane] = word_of(bytes, b); });
      const std::uint32_t total =
          warp_sum(shifted[0] + shifted[1] + shifted[2] + shifted[3] - 4 * bits_of(kShift));
      if (lane == 0) row.total = total;
    });
  }
  __syncwarp();
}

template <unsigned kRoom>
__device__ void centre(const RawSums& raw, Point<kRoom> (&x)[4]) {
  unrolled<4 * kRoom>(
      [&](unsigned i) { x[i % 4].at[i / 4] = raw.centred(i / 4, x[i % 4].at[i / 4]); });
}

/// From centred samples. Those of voxels that do not count hold anything.
template <unsigned kRoom>
__device__ void write_levels(const RawSums& raw, const GroupSpace& space,
                             const Point<kRoom> (&x)[4]) {
  const unsigned lane = threadIdx.x % kWarpLanes;
  unrolled<kRoom>([&](unsigned i) {
    space.levels[i].quads[lane] = {raw.level(i, x[0].at[i]), raw.level(i, x[1].at[i]),
                                   raw.level(i, x[2].at[i]), raw.level(i, x[3].at[i])};
  });
  space.levels[RawSums::kConstant].quads[lane] = {RawSums::kHalf, RawSums::kHalf, RawSums::kHalf,
                                                  RawSums::kHalf};
}

/// Of a warp's width of classes, those that have a weight in the block's voxels.
struct Present {
  /// Every lane must call it, and gets the class that has this rank among them; or the last.
  __device__ unsigned at(unsigned rank) const {
    return __shfl_sync(kAllLanes, own, min(rank, count - 1));
  }

  unsigned count;
  /// That whose rank is the lane's number.
  unsigned own;
};

/// A warp's part of the add step: the present classes in two halves, and 8 sums.
class SumTile {
 public:
  static constexpr unsigned kSums = 8;

  /// Every lane must call each of its functions.
  __device__ SumTile(const RawSums& raw, const Present& present, unsigned first_sum)
      : raw_(raw),
        present_(present),
        first_sum_(first_sum),
        rows_{present.at(threadIdx.x % kHalf), present.at(kHalf + threadIdx.x % kHalf)},
        factors_(raw.factors[min(first_sum + threadIdx.x % kWarpLanes / 4, raw.sums - 1)]) {}

  __device__ void add(const GroupSpace& space) {
    constexpr unsigned kSteps = kWarpVoxels / 32;
    const unsigned lane = threadIdx.x % kWarpLanes;
    uint4 right[kSteps][2];
    const auto add_half = [&](unsigned half, unsigned step) {
      unrolled<kWeightBytes>([&](unsigned w) {
        const uint4 left =
            load_left_bytes(&space.weights[rows_[half]].bytes[w][8 * step + lane / 16 * 4]);
        unrolled<kProductBytes>([&](unsigned p) {
          add_byte_product(totals_[half][w + p], left,
                           {word_of(right[step][0], p), word_of(right[step][1], p)});
        });
      });
    };
    unrolled<kSteps>([&](unsigned step) {
      unrolled<2>(
          [&](unsigned i) { right[step][i] = products(space, 8 * step + 4 * i + lane % 4); });
      add_half(0, step);
    });
    if (present_.count > kHalf) unrolled<kSteps>([&](unsigned step) { add_half(1, step); });
  }

  __device__ void flush(Counter* counters) const {
    const unsigned lane = threadIdx.x % kWarpLanes;
    unrolled<4>([&](unsigned quarter) {
      const unsigned rank = 8 * quarter + lane / 4;
      const unsigned k = present_.at(rank);
      if (rank >= present_.count) return;
      unrolled<2>([&](unsigned i) {
        const unsigned sum = first_sum_ + 2 * (lane % 4) + i;
        std::uint64_t part = 0;
        unrolled<kPlaces>([&](unsigned b) {
          part += std::uint64_t{totals_[quarter / 2][b][quarter % 2 * 2 + i]} << 8 * b;
        });
        if (sum < raw_.sums) add_raw_part(raw_, counters, k, sum, part);
      });
    });
  }

 private:
  static constexpr unsigned kHalf = kWarpLanes / 2;
  static constexpr unsigned kPlaces = kWeightBytes + kProductBytes - 1;

  /// Of four voxels, byte by byte.
  __device__ uint4 products(const GroupSpace& space, unsigned quad) const {
    const uint4 first = space.levels[factors_.first].quads[quad];
    const uint4 second = space.levels[factors_.second].quads[quad];
    std::uint32_t words[4];
    unrolled<4>(
        [&](unsigned v) { words[v] = RawSums::product(word_of(first, v), word_of(second, v)); });
    return transposed_bytes(words);
  }

  const RawSums& raw_;
  Present present_;
  unsigned first_sum_;
  /// The classes whose weights the lane points to.
  unsigned rows_[2];
  RawSums::Factors factors_;
  /// By the power of 256 that they stand for. A tile's stay below 2^27.
  std::uint32_t totals_[2][kPlaces][4] = {};
};

/// Every thread of the block must call it.
__device__ void add_groups(const RawArguments& arguments, void* groups, unsigned count,
                           unsigned warp) {
  const RawSums& raw = arguments.raw;
  const unsigned lane = threadIdx.x % kWarpLanes;
#pragma unroll 1
  for (unsigned first = 0; first < raw.classes; first += kWarpLanes) {
    const unsigned k = first + lane;
    std::uint32_t weight = 0;
    unrolled<kBlockWarps>([&](unsigned group) {
      if (group < count && k < raw.classes)
        weight += GroupSpace(groups, group, raw.classes).weights[k].total;
    });
    const unsigned lanes = __ballot_sync(kAllLanes, weight != 0);
    if (lanes == 0) continue;
    // The weight is the first sum. The last warp takes it, as it has the fewest others.
    if (warp == kBlockWarps - 1 && weight != 0)
      add_raw_part(raw, arguments.counters, k, 0,
                   std::uint64_t{weight} * RawSums::product(RawSums::kHalf, RawSums::kHalf));
    const Present present{static_cast<unsigned>(__popc(lanes)), first + __fns(lanes, 0, lane + 1)};
#pragma unroll 1
    for (unsigned sum = 1 + warp * SumTile::kSums; sum < raw.sums;
         sum += kBlockWarps * SumTile::kSums) {
      SumTile tile(raw, present, sum);
#pragma unroll 1
      for (unsigned group = 0; group < count; ++group) tile.add({groups, group, raw.classes});
      tile.flush(arguments.counters);
    }
  }
}

/// `shifted_cost` for four voxels. Every lane must call it. The warp leaves a full class that after
/// its first rows costs kMaxExcessCost more than `least`, as the others cannot change its density.
template <unsigned kRoom, bool kIsFull>
__device__ Four shifted_costs(const PaddedClass<kRoom, kIsFull>& own, const Point<kRoom> (&x)[4],
                              const Four& least) {
  constexpr unsigned kFirstRows = kRoom * 3 / 8;
  Four sums{{own.normaliser, own.normaliser, own.normaliser, own.normaliser}};
  const auto add_row = [&](unsigned i) {
    Four z{{own.mean[i], own.mean[i], own.mean[i], own.mean[i]}};
    x[0].for_first(i + 1, [&](unsigned j) {
      if (!kIsFull && j != i) return;
      const float factor = own.whitening[kIsFull ? triangle(i) + j : i];
      unrolled<4>([&](unsigned v) { z.at[v] = fmaf(x[v].at[j], factor, z.at[v]); });
    });
    unrolled<4>([&](unsigned v) { sums.at[v] = fmaf(z.at[v], z.at[v], sums.at[v]); });
  };
  unrolled<kFirstRows>(add_row);
  bool matters = false;
  unrolled<4>([&](unsigned v) { matters |= least.at[v] - sums.at[v] > -kMaxExcessCost; });
  if (!kIsFull || __any_sync(kAllLanes, matters))
    unrolled<kRoom - kFirstRows>([&](unsigned i) { add_row(kFirstRows + i); });
  return sums;
}

/// Scores every `step`th class without its prior, and returns the least. Every lane must call it.
template <unsigned kRoom, bool kIsFull>
__device__ Four score_some(const RawArguments& arguments,
                           const PaddedClass<kRoom, kIsFull>* classes, unsigned first,
                           unsigned step, const Point<kRoom> (&x)[4], const bool (&counted)[4],
                           const GroupSpace& space) {
  // A voxel that does not count needs no class.
  Four least;
  unrolled<4>([&](unsigned v) { least.at[v] = counted[v] ? INFINITY : -INFINITY; });
  const Four unknown = least;
#pragma unroll(kIsFull ? 1 : 4)
  for (unsigned k = first; k < arguments.terms.classes; k += step) {
    // Priors may yet favour a costly class.
    const Four costs = shifted_costs(classes[k], x, arguments.priors == nullptr ? least : unknown);
    own_scores(space, k) = costs;
    least.lower_to(costs);
  }
  return least;
}

/// Where a lane's voxels lie at each turn of its block. A band is one spacing for each group.
struct Turns {
  __device__ Turns(const RawArguments& arguments, unsigned groups, unsigned group)
      : across(arguments.spacing / kWarpVoxels),
        band(groups * arguments.spacing),
        first(arguments.first_tile * kTileVoxels),
        voxels(static_cast<std::uint32_t>(arguments.end_tile - arguments.first_tile) * kTileVoxels),
        own(group * arguments.spacing + 4 * (threadIdx.x % kWarpLanes)) {}

  __device__ unsigned count() const { return (voxels + band - 1) / band * across; }
  __device__ std::uint32_t offset(unsigned turn) const {
    return turn / across * band + turn % across * kWarpVoxels + own;
  }
  __device__ bool exists(unsigned turn) const { return offset(turn) < voxels; }
  /// Always one that can be read.
  __device__ std::uint64_t voxel(unsigned turn) const {
    return first + (exists(turn) ? offset(turn) : 0);
  }

  unsigned across;
  std::uint32_t band;
  std::uint64_t first;
  std::uint32_t voxels;
  std::uint32_t own;
};

template <unsigned kRoom, bool kIsFull>
__global__ void __launch_bounds__(kBlockThreads, 2)
    raw_pass(const VOXSEG_GRID_CONSTANT RawArguments arguments) {
  extern __shared__ float4 shared_quads[];
  auto* padded = reinterpret_cast<PaddedClass<kRoom, kIsFull>*>(shared_quads);
  const unsigned classes = arguments.terms.classes;
  const unsigned groups = arguments.block_voxels / kWarpVoxels;
  // The shuffle tells the compiler that the lanes take the same branches.
  const unsigned warp = __shfl_sync(kAllLanes, threadIdx.x / kWarpLanes, 0);
  const GroupSpace space(padded + classes, warp % groups, classes);
  const Turns turns(arguments, groups, warp % groups);
  await_previous_kernel();
  Quad<kRoom> quad(arguments, turns.voxel(blockIdx.x));
  load_classes(arguments.terms, padded);
  Counter cost = 0;
  for (unsigned turn = blockIdx.x; turn < turns.count(); turn += gridDim.x) {
    bool counted[4];
    unrolled<4>(
        [&](unsigned v) { counted[v] = turns.exists(turn) & quad.counts(arguments.samples, v); });
    const bool has_work = __syncthreads_or(counted[0] | counted[1] | counted[2] | counted[3]) != 0;
    if (has_work) {
      centre(arguments.raw, quad.x);
      Four least = score_some(arguments, padded, warp / groups, kBlockWarps / groups, quad.x,
                              counted, space);
      if (groups < kBlockWarps) __syncthreads();
      if (warp < groups) {
        if (groups < kBlockWarps || arguments.priors != nullptr)
          least = settle_scores(arguments, space, turns.voxel(turn));
        write_weights(space, classes, find_densities(space, classes, least, counted, cost));
        write_levels(arguments.raw, space, quad.x);
      }
    }
    // The next samples arrive during the add step.
    quad = {arguments, turns.voxel(turn + gridDim.x)};
    __syncthreads();
    if (has_work) add_groups(arguments, padded + classes, groups, warp);
  }
  add_for_warp(arguments.counters[kTotalCounter], cost);
}

template <unsigned kRoom, bool kIsFull>
Kernel<RawArguments> kernel_with(unsigned classes, unsigned block_voxels) {
  return {"a pass on the tensor cores", raw_pass<kRoom, kIsFull>,
          classes * sizeof(PaddedClass<kRoom, kIsFull>) +
              block_voxels / kWarpVoxels * GroupSpace::bytes(classes)};
}

}  // namespace

Kernel<RawArguments> raw_sums_kernel(const TermTable& terms, unsigned block_voxels) {
  constexpr unsigned kMost = RawSums::kMostChannels;
  const auto with =
      terms.channels <= kMost / 2
          ? (terms.is_full ? kernel_with<kMost / 2, true> : kernel_with<kMost / 2, false>)
          : (terms.is_full ? kernel_with<kMost, true> : kernel_with<kMost, false>);
  return with(terms.classes, block_voxels);
}

}  // namespace voxseg::cuda
