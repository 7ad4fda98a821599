// They take whole rows, which vectors suit.
#include <array>
#include <bit>

#include "core/ops/apply.hpp"
#include "core/ops/region/arithmetic.hpp"

namespace voxseg {
namespace {

/// Of bytes that are 0 or 1.
Word bits_in(const std::array<std::uint8_t, kWordVoxels>& flags) {
  static_assert(std::endian::native == std::endian::little);
  // It moves each byte's lowest bit to its own place in the highest byte.
  constexpr Word kGatherer = 0x0102040810204080;
  Word word = 0;
  int shift = 0;
  for (const Word eight : std::bit_cast<std::array<Word, 8>>(flags)) {
    word |= (eight * kGatherer) >> 56 << shift;
    shift += 8;
  }
  return word;
}

void widen(std::span<Word> row) {
  Word left = 0;
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Word own = row[i];
    row[i] = Dilate::widened(left, own, i + 1 < row.size() ? row[i + 1] : 0);
    left = own;
  }
}

}  // namespace

template <class T>
void on_cpu(const Select<T>& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site site) {
    Word* word = op.selected + op.word_of(patch, site);
    for (; site.x + std::int64_t{kWordVoxels} <= patch.size.x; site.x += kWordVoxels) {
      const T* own = op.values + patch.index(site);
      std::array<std::uint8_t, kWordVoxels> flags{};
      for (unsigned i = 0; i < kWordVoxels; ++i)
        flags[i] = static_cast<std::uint8_t>((own[i] >= op.low) & (own[i] <= op.high));
      *word++ = bits_in(flags);
    }
    if (site.x < patch.size.x) op(patch, op.word_of(patch, site));
    return 0;
  });
}

template void on_cpu(const Select<Label>&, const Slab&);
template void on_cpu(const Select<std::uint16_t>&, const Slab&);
template void on_cpu(const Select<float>&, const Slab&);

void on_cpu(const SelectBox& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    Word* row = op.selected + op.word_of(patch, start);
    for (std::int32_t x = 0; x < patch.size.x; x += kWordVoxels)
      *row++ = op.word_at(start + patch.corner + Site{x, 0, 0});
    return 0;
  });
}

void on_cpu(const Dilate& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    const std::span sum(op.dilated + op.word_of(patch, start), op.words_a_row);
    const Word last = first_bits(patch.size.x - static_cast<int>((sum.size() - 1) * kWordVoxels));
    const Word inversion = op.inversion;
    std::ranges::fill(sum, 0);
    for (std::uint32_t i = 0; i < op.row_count; ++i) {
      const Site other = start + Site{0, op.rows[i].y, op.rows[i].z};
      if (patch.holds(other)) {
        const Word* __restrict row = op.bits + op.word_of(patch, other);
        for (std::size_t x = 0; x < sum.size(); ++x) sum[x] |= row[x] ^ inversion;
      }
      const int next = i + 1 < op.row_count ? op.rows[i + 1].reach : 0;
      if (next == op.rows[i].reach) continue;
      // Most rows are empty so far, or full already.
      sum.back() &= last;
      Word any = sum.back();
      Word all = sum.back() | ~last;
      for (const Word word : sum.first(sum.size() - 1)) {
        any |= word;
        all &= word;
      }
      if (all == ~Word{0}) break;
      for (int n = op.rows[i].reach; n > next && any != 0; --n) {
        sum.back() &= last;
        widen(sum);
      }
    }
    for (Word& word : sum) word ^= inversion;
    sum.back() &= last;
    return 0;
  });
}

}  // namespace voxseg
