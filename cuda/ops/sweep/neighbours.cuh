// Three ways for a sweep to weigh a voxel's neighbours, four or eight at a time.
//
// A group packs the labels of four neighbours. A ballot, made from a voxel's current and proposed
// labels, turns each into a vote: 2 for the current label, 0 for the proposed one and 1 for any
// other. One dot product of bytes weighs the votes and adds them to a tally. The whole tally, less
// the total weight, is the change in the cut (core/math/site_update.hpp).
#pragma once

#include "cuda/ops/passes/class_table.cuh"
#include "cuda/ops/sweep/dot_of_bytes.cuh"
#include "cuda/ops/sweep/kernels.hpp"

namespace voxseg::cuda {

/// What a sweep needs to know about a change from one label to another.
struct Move {
  ClassTerm from;
  ClassTerm to;
  /// Its last byte is the proposed label.
  uint2 ballot;
};

struct QuickMove {
  Parabola<float> gain;
  uint2 ballot;
  /// For PairVotes.
  uint2 pair_ballot;
};

/// A byte for each label up to 6.
__device__ inline std::uint64_t ballot_of(std::uint32_t current, std::uint32_t proposed) {
  return 0x01010101010101 + (std::uint64_t{1} << 8 * current) - (std::uint64_t{1} << 8 * proposed);
}

__device__ inline uint2 halves_of(std::uint64_t ballot) {
  return {static_cast<std::uint32_t>(ballot), static_cast<std::uint32_t>(ballot >> 32)};
}

/// The bytes of `table` that four nibbles select. `__byte_perm` would spend an instruction on
/// masking them, though all are below 8.
__device__ inline std::uint32_t look_up_bytes(uint2 table, std::uint32_t nibbles) {
  std::uint32_t bytes = 0;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(table.x), "r"(table.y), "r"(nibbles));
  return bytes;
}

/// So many classes' votes, after that for being outside, fit a ballot's first word.
constexpr unsigned kMostWordClasses = 3;

/// A group is four nibbles, which a byte permute looks up in the ballot, a table of votes. An
/// instance lives in shared memory, and holds every move.
template <unsigned kMostClasses>
class NibbleVotes {
 public:
  static constexpr bool kFitsWord = kMostClasses <= kMostWordClasses;
  static constexpr bool kIsPaired = false;

  /// Voxel `index` of four words of four labels each.
  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                        std::uint32_t d, unsigned index) {
    return __byte_perm(a + 16 * b, c + 16 * d, 0x40 + 0x11 * index);
  }
  /// Byte i of `a` as the first neighbour, and byte j of `b` as the third.
  __device__ static std::uint32_t pair(std::uint32_t a, unsigned i, std::uint32_t b, unsigned j) {
    return __byte_perm(a, b, i + 0x10 * (4 + j));
  }

  /// Every thread of the block must call it, before `load`.
  __device__ void load_quick(const ClassTable& classes, const QuickRule& quick) {
    for_own_move(classes, [&](unsigned current, unsigned proposed, std::uint64_t ballot) {
      const Parabola<float> own =
          current == kOutside
              ? Parabola<float>{0, 0, -INFINITY}
              : quick_gain_of(quick, term_of(classes, current), term_of(classes, proposed));
      parts_[kGain][threadIdx.x] = pack({own.a, own.b, own.c}, static_cast<std::uint32_t>(ballot));
    });
  }

  /// Every thread of the block must call it.
  __device__ void load(const ClassTable& classes) {
    for_own_move(classes, [&](unsigned current, unsigned proposed, std::uint64_t ballot) {
      parts_[kFrom][threadIdx.x] =
          pack(term_of(classes, current), static_cast<std::uint32_t>(ballot));
      parts_[kTo][threadIdx.x] = pack(term_of(classes, proposed), ballot >> 32);
    });
    __syncthreads();
  }

  /// For voxel `index` of a word of labels.
  __device__ Move move(std::uint32_t labels, unsigned index, std::uint32_t spread,
                       std::uint32_t /*classes*/) const {
    const float4 from = part(kFrom, labels, index, spread);
    const float4 to = part(kTo, labels, index, spread);
    return {{from.x, from.y, from.z}, {to.x, to.y, to.z}, {bits_of(from.w), bits_of(to.w)}};
  }
  __device__ QuickMove quick_move(std::uint32_t labels, unsigned index,
                                  std::uint32_t spread) const {
    const float4 own = part(kGain, labels, index, spread);
    return {
        {own.x, own.y, own.z}, {bits_of(own.w), bits_of(part(kTo, labels, index, spread).w)}, {}};
  }

  __device__ static std::uint32_t votes(uint2 ballot, std::uint32_t group) {
    return look_up_bytes({ballot.x, kFitsWord ? 0 : ballot.y}, group);
  }

 protected:
  /// Rows of this length put all moves of three classes in different banks.
  static constexpr unsigned kRowMoves = 6;

  /// The first three have half of the ballot too.
  enum Part { kFrom, kTo, kGain, kPairs, kParts };

  /// Calls `visit(current, proposed, ballot)` if the thread has a move to fill in.
  template <class Visit>
  __device__ static void for_own_move(const ClassTable& classes, const Visit& visit) {
    const unsigned current = threadIdx.x / kRowMoves;
    const unsigned choice = threadIdx.x % kRowMoves;
    if (current > classes.count || choice + 1 >= classes.count) return;
    const std::uint64_t proposed = propose(choice << 24, current, classes.count);
    visit(current, proposed, (proposed << 56) + ballot_of(current, proposed));
  }

  __device__ const float4& part(Part which, std::uint32_t labels, unsigned index,
                                std::uint32_t spread) const {
    // The dot products pick the label and the spread's whole part out of their words.
    constexpr std::uint32_t kBytes = sizeof(float4);
    const std::uint32_t offset = dot_of_bytes(
        spread, kBytes << 24, dot_of_bytes(labels, kRowMoves * kBytes << 8 * index, 0U));
    return *reinterpret_cast<const float4*>(reinterpret_cast<const char*>(parts_[which]) + offset);
  }

  __device__ static float4 pack(ClassTerm term, std::uint32_t half_ballot) {
    return make_float4(term.mean, term.scale, term.normaliser, float_of(half_ballot));
  }

  float4 parts_[kParts][(kMostClasses + 1) * kRowMoves];
};

/// For three classes, where no voxel is outside. Opposite neighbours have the same weight, and
/// their labels make only six pairs, so a nibble stands for both.
class PairVotes : public NibbleVotes<kMostWordClasses> {
 public:
  static constexpr bool kIsPaired = true;
  /// A group of pairs that lie beyond the row's end.
  static constexpr std::uint32_t kNone = 0x6666;

  /// Voxel `index` of words of four labels each, in a Column's order.
  __device__ static std::uint32_t pairs(const std::uint32_t (&rows)[8], unsigned index) {
    return __byte_perm(codes(rows[0] + 16 * rows[2], rows[1] + 16 * rows[3]),
                       codes(rows[4] + 16 * rows[5], rows[7] + 16 * rows[6]), 0x40 + 0x11 * index);
  }

  __device__ void load_quick(const ClassTable& classes, const QuickRule& quick) {
    NibbleVotes::load_quick(classes, quick);
    for_own_move(classes, [&](unsigned /*current*/, unsigned proposed, std::uint64_t ballot) {
      const auto vote = [&](unsigned label) { return ballot >> 8 * label & 0xFF; };
      std::uint64_t both = std::uint64_t{proposed} << 56 | 2 * vote(kOutside) << 8 * (kNone & 7);
      for (unsigned a = 1; a <= kMostWordClasses; ++a) {
        for (unsigned b = 1; b <= a; ++b) both |= (vote(a) + vote(b)) << 8 * (codes(a, b) & 7);
      }
      reinterpret_cast<uint2&>(parts_[kPairs][threadIdx.x]) = halves_of(both);
    });
  }

  __device__ QuickMove quick_move(std::uint32_t labels, unsigned index,
                                  std::uint32_t spread) const {
    const float4 own = part(kGain, labels, index, spread);
    const uint2 both = reinterpret_cast<const uint2&>(part(kPairs, labels, index, spread));
    return {{own.x, own.y, own.z}, {bits_of(own.w), both.y}, both};
  }

  __device__ static std::uint32_t pair_votes(uint2 pair_ballot, std::uint32_t group) {
    return look_up_bytes(pair_ballot, group);
  }

 private:
  /// In each nibble, 0 to 5 for the labels 1 1, 2 2, 1 3, 1 2, 3 3 and 2 3: two instructions.
  __device__ static std::uint32_t codes(std::uint32_t a, std::uint32_t b) {
    return (a ^ b) | ((a + b - 0x11111111) & ~(a | b));
  }
};

/// Any number of classes. A group is four bytes, which are compared with both labels.
class ByteVotes {
 public:
  static constexpr bool kIsPaired = false;

  __device__ static std::uint32_t group(std::uint32_t a, std::uint32_t b, std::uint32_t c,
                                        std::uint32_t d, unsigned index) {
    return word_of(transposed_bytes({a, b, c, d}), index);
  }
  __device__ static std::uint32_t pair(std::uint32_t a, unsigned i, std::uint32_t b, unsigned j) {
    return __byte_perm(a, b, i + 0x100 * (4 + j));
  }

  __device__ void load(const ClassTable& classes) { terms_.load(classes); }

  __device__ Move move(std::uint32_t labels, unsigned index, std::uint32_t spread,
                       std::uint32_t classes) const {
    const std::uint32_t current = byte_of(labels, index);
    const std::uint32_t proposed = propose(spread, current, classes);
    return {terms_[current], terms_[proposed], {current * kEachByte, proposed * kEachByte}};
  }

  __device__ static std::uint32_t votes(uint2 ballot, std::uint32_t group) {
    return kEachByte + __vsetne4(group, ballot.y) - __vsetne4(group, ballot.x);
  }

 private:
  TermsByLabel terms_;
};

}  // namespace voxseg::cuda
