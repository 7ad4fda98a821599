// A cell's few entries make a short loop, whose end a processor mostly mispredicts. With AVX-512, a
// lane takes a corner instead, eight entries of each go without a branch, and the classes' values
// lie in two registers. Each lane adds its entries in their order, so the bits are the same.
#include "core/ops/registration/cell_sums.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>

namespace voxseg::cpu {
namespace {

Point<8> sum_in_turn(const ProbabilityCells& atlas, const Corners& corners, const float* values) {
  Point<8> sums;
  for (unsigned i = 0; i < 8; ++i) sums.at[i] = atlas.weighted_sum(corners.node(i), values);
  return sums;
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics): no portable library permutes two registers of words.
constexpr unsigned kRegisterValues = 32;
constexpr unsigned kRoundEntries = 8;

/// For each pair of a round's entries: where the eight corners' lie among the 64 that are loaded.
constexpr auto kTransposed = [] {
  std::array<std::array<std::uint32_t, 16>, kRoundEntries / 2> all{};
  for (std::uint32_t entry = 0; entry < kRoundEntries; ++entry) {
    for (std::uint32_t corner = 0; corner < 8; ++corner)
      all[entry / 2][entry % 2 * 8 + corner] = corner * kRoundEntries + entry;
  }
  return all;
}();

[[gnu::target("avx2,fma,avx512f,avx512bw,avx512dq,avx512vl")]] void sum_side_by_side(
    const ProbabilityCells& atlas, const float* values, std::span<const std::uint32_t> firsts,
    const std::uint32_t* rows, Point<8>* sums) {
  using Words [[gnu::vector_size(64)]] = std::int32_t;
  using Eight [[gnu::vector_size(32)]] = std::int32_t;
  const auto known = static_cast<std::uint32_t>((std::uint64_t{1} << atlas.classes) - 1);
  const std::uint32_t entries = atlas.starts[atlas.lattice.nodes()];
  Corners corners = atlas.lattice.around({});
  for (std::size_t point = 0; point < firsts.size(); ++point) {
    corners.first = firsts[point];
    const float* own = values + rows[point];
    // A round reads beyond a cell's end.
    if (atlas.starts[corners.node(7)] + kMostCellEntries > entries) {
      sums[point] = sum_in_turn(atlas, corners, own);
      continue;
    }
    std::array<const CellEntry*, 8> next{};
    Eight counts{};
    VOXSEG_UNROLL
    for (unsigned i = 0; i < 8; ++i) {
      const std::uint32_t* start = atlas.starts + corners.node(i);
      next[i] = atlas.entries + start[0];
      counts[i] = static_cast<std::int32_t>(start[1] - start[0]);
    }
    const __m512 low = _mm512_maskz_loadu_ps(static_cast<__mmask16>(known), own);
    const __m512 high = _mm512_maskz_loadu_ps(static_cast<__mmask16>(known >> 16), own + 16);
    // The entries that each corner has left, for the first and for the second of a pair.
    auto left = reinterpret_cast<Words>(
                    _mm512_maskz_broadcast_i32x8(0xFFFF, reinterpret_cast<__m256i>(counts))) -
                Words{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    __m256 sum = _mm256_setzero_ps();
    for (unsigned done = 0;
         _mm512_cmpgt_epi32_mask(reinterpret_cast<__m512i>(left), __m512i{}) != 0;
         done += kRoundEntries) {
      __m512i loaded[2]{};  // NOLINT(modernize-avoid-c-arrays): a template drops its attributes.
      VOXSEG_UNROLL
      for (unsigned i = 0; i < 8; ++i) {
        loaded[i / 4] = _mm512_mask_broadcast_i32x4(
            loaded[i / 4], static_cast<__mmask16>(0xF << 4 * (i % 4)),
            _mm_loadu_si128(reinterpret_cast<const __m128i*>(next[i] + done)));
      }
      VOXSEG_UNROLL
      for (const auto& places : kTransposed) {
        // A lane's entry has its class in the low byte, of which the permutation reads five bits.
        const __m512i pair = _mm512_maskz_permutex2var_epi16(
            0x55555555, loaded[0], _mm512_loadu_si512(places.data()), loaded[1]);
        const __m512 weights = __builtin_convertvector(reinterpret_cast<Words>(pair) >> 8, __m512);
        const __m512 terms =
            _mm512_maskz_mul_ps(_mm512_cmpgt_epi32_mask(reinterpret_cast<__m512i>(left), __m512i{}),
                                weights, _mm512_permutex2var_ps(low, pair, high));
        sum = sum + _mm512_maskz_extractf32x8_ps(0xFF, terms, 0) +
              _mm512_maskz_extractf32x8_ps(0xFF, terms, 1);
        left -= 2;
      }
    }
    _mm256_storeu_ps(sums[point].at, sum);
  }
}
// NOLINTEND(portability-simd-intrinsics)
#endif

}  // namespace

void sum_cells([[maybe_unused]] InstructionSet set, const ProbabilityCells& atlas,
               const float* values, std::span<const std::uint32_t> firsts,
               const std::uint32_t* rows, Point<8>* sums) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512 && atlas.classes <= kRegisterValues)
    return sum_side_by_side(atlas, values, firsts, rows, sums);
#endif
  Corners corners = atlas.lattice.around({});
  for (std::size_t point = 0; point < firsts.size(); ++point) {
    corners.first = firsts[point];
    sums[point] = sum_in_turn(atlas, corners, values + rows[point]);
  }
}

}  // namespace voxseg::cpu
