// Two ways for a sweep to weigh a voxel's neighbours, four at a time.
//
// A group packs the labels of four neighbours. A ballot, made from a voxel's current and proposed
// labels, turns each into a vote: 2 for the current label, 0 for the proposed one and 1 for any
// other. One dot product of bytes weighs the votes and adds them to a tally. The whole tally, less
// the total weight, is the voxel's loyalty (core/math/site_update.hpp).
#pragma once

#include "cuda/warp.cuh"

namespace voxseg::cuda {

/// What a sweep needs to know about a change from one label to another.
struct Move {
  ClassTerm from;
  ClassTerm to;
  uint2 ballot;
};

/// Up to seven classes. A group is four nibbles, which a byte permute looks up in the ballot, an
/// eight-byte table of votes. An instance lives in shared memory, and holds every move.
class NibbleVotes {
 public:
  static constexpr unsigned kMostClasses = 7;

  /// Voxel `index` of four words of four labels each.
  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                        std::uint32_t d, unsigned index) {
    return __byte_perm(a + 16 * b, c + 16 * d, 0x40 + 0x11 * index);
  }
  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b) { return a + 16 * b; }

  /// Every thread of the block must call it.
  __device__ void load(const ClassTable& classes) {
    const unsigned current = threadIdx.x / 8;
    const unsigned proposed = threadIdx.x % 8;
    if (current <= classes.count && proposed <= classes.count) {
      const std::uint64_t votes = 0x0101010101010101 + (std::uint64_t{1} << 8 * current) -
                                  (std::uint64_t{1} << 8 * proposed);
      from_[current][proposed] = pack(term_of(classes, current), static_cast<std::uint32_t>(votes));
      to_[current][proposed] = pack(term_of(classes, proposed), votes >> 32);
    }
    __syncthreads();
  }

  __device__ Move move(std::uint32_t current, std::uint32_t proposed) const {
    const float4 from = from_[current][proposed];
    const float4 to = to_[current][proposed];
    return {{from.x, from.y, from.z}, {to.x, to.y, to.z}, {bits_of(from.w), bits_of(to.w)}};
  }

  __device__ static std::uint32_t votes(uint2 ballot, std::uint32_t group) {
    // __byte_perm would spend an instruction on masking the selectors, which are all below 8.
    std::uint32_t votes = 0;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(votes) : "r"(ballot.x), "r"(ballot.y), "r"(group));
    return votes;
  }

 private:
  __device__ static float4 pack(ClassTerm term, std::uint32_t half_ballot) {
    return make_float4(term.mean, term.scale, term.bias, float_of(half_ballot));
  }

  // Rows of 11 put the moves between the first three labels in different banks.
  float4 from_[kMostClasses + 1][11];
  float4 to_[kMostClasses + 1][11];
};

/// Any number of classes. A group is four bytes, which are compared with both labels.
class ByteVotes {
 public:
  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                        std::uint32_t d, unsigned index) {
    const unsigned pair = 0x40 + 0x11 * index;
    return __byte_perm(__byte_perm(a, b, pair), __byte_perm(c, d, pair), 0x5410);
  }
  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b) { return a + 256 * b; }

  __device__ void load(const ClassTable& classes) { terms_.load(classes); }

  __device__ Move move(std::uint32_t current, std::uint32_t proposed) const {
    return {terms_[current], terms_[proposed], {current * kEachByte, proposed * kEachByte}};
  }

  __device__ static std::uint32_t votes(uint2 ballot, std::uint32_t group) {
    return kEachByte + __vsetne4(group, ballot.y) - __vsetne4(group, ballot.x);
  }

 private:
  TermsByLabel terms_;
};

}  // namespace voxseg::cuda
