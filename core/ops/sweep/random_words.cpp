// Philox for a block of voxels, with the bits of core/math/philox.hpp.
//
// GCC spends a dozen shuffles on each vector of 32 x 32 -> 64-bit products, so this one loop is
// written with Highway, which compiles the file once for each instruction set. A counter's word
// lies in the low half of a 64-bit lane, whose high half is ignored, so a round is two products,
// two swaps and four XORs.
#include "core/ops/sweep/random_words.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/ops/sweep/random_words.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
HWY_BEFORE_NAMESPACE();
namespace voxseg::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<std::uint32_t> kWords;
constexpr hn::ScalableTag<std::uint64_t> kQuads;
constexpr std::uint32_t kVectorQuads = hn::MaxLanes(kQuads);

using Vector = hn::Vec<decltype(kWords)>;

struct Counters {
  Vector a;
  Vector b;
  Vector c;
  Vector d;
};

struct VectorKey {
  Vector low;
  Vector high;
};

HWY_INLINE Counters after_round(const Counters& counters, const VectorKey& key) {
  const Vector first = BitCast(kWords, MulEven(counters.a, Set(kWords, kPhiloxFactorA)));
  const Vector second = BitCast(kWords, MulEven(counters.c, Set(kWords, kPhiloxFactorC)));
  return {Xor(Shuffle2301(second), Xor(counters.b, key.low)), second,
          Xor(Shuffle2301(first), Xor(counters.d, key.high)), first};
}

/// Interleaving stays within pairs of lanes, so the even lanes have the first half of the quads.
HWY_INLINE Vector quads_from(std::uint32_t first) {
  const Vector words = Iota(kWords, 0);
  const Vector is_odd_lane = And(hn::ShiftRight<1>(words), Set(kWords, 1));
  return Add(Add(Set(kWords, first), hn::ShiftRight<2>(words)),
             Mul(is_odd_lane, Set(kWords, kVectorQuads / 2)));
}

HWY_INLINE void store_quads(const Counters& counters, std::uint32_t* words) {
  const auto ab = BitCast(kQuads, OddEven(Shuffle2301(counters.b), counters.a));
  const auto cd = BitCast(kQuads, OddEven(Shuffle2301(counters.d), counters.c));
  Store(BitCast(kWords, InterleaveLower(kQuads, ab, cd)), kWords, words);
  Store(BitCast(kWords, InterleaveUpper(kQuads, ab, cd)), kWords, words + MaxLanes(kWords));
}

void fill_words(const SweepRule& rule, FirstQuad first, UsedLanes lanes, std::uint32_t* words) {
  std::array<VectorKey, kPhiloxRounds> keys;
  for (unsigned round = 0; round < kPhiloxRounds; ++round) {
    const RoundKey key = round_key(rule.seed, round);
    keys[round] = {Set(kWords, key.low), Set(kWords, key.high)};
  }
  Counters next{quads_from(first.quad), Set(kWords, first.y), Set(kWords, first.z),
                Set(kWords, rule.sweep)};
  // Each round waits for the last, so as many vectors go together as the registers hold.
  constexpr std::size_t kTogether = HWY_TARGET == HWY_AVX3 ? 4 : 2;
  constexpr std::size_t kVectorVoxels = std::size_t{4} * kVectorQuads;
  static_assert(kBlockVoxels % (kTogether * kVectorVoxels) == 0);
  for (std::size_t i = 0; i < lanes.size(); i += kTogether * kVectorVoxels) {
    std::array<Counters, kTogether> all;
    VOXSEG_UNROLL
    for (Counters& own : all) {
      own = next;
      next.a = Add(next.a, Set(kWords, kVectorQuads));
    }
    VOXSEG_UNROLL
    for (const VectorKey& key : keys) {
      VOXSEG_UNROLL
      for (Counters& own : all) own = after_round(own, key);
    }
    VOXSEG_UNROLL
    for (std::size_t k = 0; k < kTogether; ++k) store_quads(all[k], words + i + k * kVectorVoxels);
  }
}

}  // namespace
}  // namespace voxseg::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace voxseg::cpu {

void random_words(const SweepRule& rule, FirstQuad first, UsedLanes lanes,
                  [[maybe_unused]] InstructionSet set, Lanes<std::uint32_t>& words) {
#if HWY_TARGETS & HWY_AVX3
  if (set == InstructionSet::avx512) return N_AVX3::fill_words(rule, first, lanes, words.data());
#endif
#if HWY_TARGETS & HWY_AVX2
  if (set == InstructionSet::avx2) return N_AVX2::fill_words(rule, first, lanes, words.data());
#endif
  const SweepRule own = rule;
  for (std::size_t i = 0; i < lanes.size(); i += 4) {
    const Words4 four =
        site_words(own, first.quad + static_cast<std::uint32_t>(i / 4), first.y, first.z);
    words[i] = four.a;
    words[i + 1] = four.b;
    words[i + 2] = four.c;
    words[i + 3] = four.d;
  }
}

}  // namespace voxseg::cpu
#endif
