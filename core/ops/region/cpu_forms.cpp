// They take whole rows, which vectors suit.
#include <array>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "core/ops/apply.hpp"
#include "core/ops/region/arithmetic.hpp"

namespace voxseg {
namespace {

/// Of bytes that are 0 or 255.
Word bits_in(const std::array<std::uint8_t, kWordVoxels>& flags) {
  Word word = 0;
#ifdef __SSE2__
  for (unsigned i = 0; i < kWordVoxels; i += sizeof(__m128i)) {
    const __m128i some = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&flags[i]));
    word |= static_cast<Word>(_mm_movemask_epi8(some)) << i;
  }
#else
  static_assert(std::endian::native == std::endian::little);
  // It moves each byte's lowest bit to its own place in the highest byte.
  constexpr Word kGatherer = 0x0102040810204080;
  int shift = 0;
  for (const Word eight : std::bit_cast<std::array<Word, 8> >(flags)) {
    word |= ((eight & 0x0101010101010101) * kGatherer) >> 56 << shift;
    shift += 8;
  }
#endif
  return word;
}

/// Dilates bands of a slice's rows. Each band is one array of words, as a row is too short a loop.
class BandDilator {
 public:
  BandDilator(const Dilate& op, const Patch& patch)
      : op_(op),
        patch_(patch),
        band_rows_(static_cast<std::int32_t>(divide_up(kBandWords, op.words_a_row))),
        voxels_(std::size_t{op.words_a_row} * band_rows_, ~Word{0}),
        carries_(voxels_.size(), kFirst | kLast) {
    const Word last = Dilate::voxels_at(patch, op.site_of(patch, op.words_a_row - 1));
    for (std::size_t i = 0; i < voxels_.size(); i += op.words_a_row) {
      voxels_[i + op.words_a_row - 1] = last;
      carries_[i] &= ~kFirst;
      carries_[i + op.words_a_row - 1] &= ~kLast;
    }
  }

  /// They are numbered through the slices.
  void dilate_rows(Range rows) const {
    // Widening reads a word beyond both ends of each array.
    Buffer<Word> room(2 * (voxels_.size() + kMargin) + kMargin);
    std::ranges::fill(room, 0);
    for (std::size_t row = rows.begin; row < rows.end;) {
      const Site start = op_.site_of(patch_, row * op_.words_a_row);
      const std::int32_t count = std::min(
          {band_rows_, patch_.size.y - start.y, static_cast<std::int32_t>(rows.end - row)});
      dilate_band(start, count, &room[kMargin], &room[voxels_.size() + 2 * kMargin]);
      row += count;
    }
  }

 private:
  /// A band's arrays stay in the first cache.
  static constexpr std::size_t kBandWords = 512;
  static constexpr std::size_t kMargin = 8;
  static constexpr Word kFirst = 1;
  static constexpr Word kLast = Word{1} << 63;

  void dilate_band(Site start, std::int32_t rows, Word* sum, Word* spare) const {
    const std::size_t count = std::size_t{op_.words_a_row} * rows;
    const Word inversion = op_.inversion;
    const Word* voxels = voxels_.data();
    std::fill_n(sum, count, 0);
    for (const BallRow& row : std::span(op_.rows, op_.row_count)) {
      const std::int32_t first = std::max(-start.y - row.y, 0);
      const std::int32_t end = std::min(patch_.size.y - start.y - row.y, rows);
      const Site other = start + Site{0, first + row.y, row.z};
      if (first < end && patch_.holds(other)) {
        const std::size_t words = std::size_t{op_.words_a_row} * (end - first);
        add(op_.bits + op_.word_of(patch_, other), words,
            sum + std::size_t{op_.words_a_row} * first);
      }
      for (int n = 0; n < row.widenings; ++n, std::swap(sum, spare)) widen(sum, count, spare);
    }
    Word* dilated = op_.dilated + op_.word_of(patch_, start);
    for (std::size_t i = 0; i < count; ++i) dilated[i] = (sum[i] ^ inversion) & voxels[i];
  }

  void add(const Word* __restrict rows, std::size_t count, Word* __restrict sum) const {
    const Word inversion = op_.inversion;
    for (std::size_t i = 0; i < count; ++i) sum[i] |= rows[i] ^ inversion;
  }

  void widen(const Word* __restrict sum, std::size_t count, Word* __restrict wider) const {
    const Word* voxels = voxels_.data();
    const Word* carries = carries_.data();
    const Word* left = sum - 1;
    for (std::size_t i = 0; i < count; ++i) {
      wider[i] = Dilate::widened(0, sum[i] & voxels[i], 0) |
                 (Dilate::widened(left[i], 0, sum[i + 1]) & carries[i]);
    }
  }

  Dilate op_;
  Patch patch_;
  std::int32_t band_rows_;
  /// For each word of a band: its bits that are voxels, and those with a neighbour in another word.
  std::vector<Word> voxels_;
  std::vector<Word> carries_;
};

}  // namespace

template <class T>
void on_cpu(const Select<T>& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site site) {
    Word* word = op.selected + op.word_of(patch, site);
    const auto select = [&](unsigned count) {
      const T* own = op.values + patch.index(site);
      std::array<std::uint8_t, kWordVoxels> flags{};
      for (unsigned i = 0; i < count; ++i) flags[i] = op.has(own[i]) ? 255 : 0;
      *word++ = bits_in(flags);
    };
    for (; site.x + std::int64_t{kWordVoxels} <= patch.size.x; site.x += kWordVoxels)
      select(kWordVoxels);
    if (site.x < patch.size.x) select(patch.size.x - site.x);
    return 0;
  });
}

template void on_cpu(const Select<Label>&, const Slab&);
template void on_cpu(const Select<std::uint16_t>&, const Slab&);
template void on_cpu(const Select<float>&, const Slab&);

void on_cpu(const SelectBox& op, const Slab& slab) {
  std::vector<Word> columns;
  for (std::int32_t x = 0; x < slab.patch.size.x; x += kWordVoxels)
    columns.push_back(op.columns_from(x));
  for_rows(slab, [op, patch = slab.patch, words = std::span(columns)](Site start) {
    const std::uint64_t first = op.word_of(patch, start);
    const Word kept = op.has_row(start + patch.corner) ? ~Word{0} : 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
      const Word without = op.without != nullptr ? op.without[first + i] : 0;
      op.selected[first + i] = words[i] & kept & ~without;
    }
    return 0;
  });
}

void on_cpu(const Dilate& op, const Slab& slab) {
  const BandDilator dilator(op, slab.patch);
  for_pieces(slab.extent.rows(), divide_up(4 * kVoxelsPerPiece, slab.extent.x), [&](Range rows) {
    cpu::run_with(slab.instructions, [&] { dilator.dilate_rows(rows); });
  });
}

}  // namespace voxseg
