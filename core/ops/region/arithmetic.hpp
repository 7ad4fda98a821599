// Operations on volumes of bits. An item is a word of the slab's own rows.
#pragma once

#include "core/device/layout.hpp"
#include "core/ops/arithmetic.hpp"
#include "core/ops/shared_memory.hpp"

namespace voxseg {

VOXSEG_HOST_DEVICE int count_bits(Word word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// It must have one.
VOXSEG_HOST_DEVICE int lowest_bit(Word word) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(word)) - 1;
#else
  return __builtin_ctzll(word);
#endif
}

/// It must have one.
VOXSEG_HOST_DEVICE int highest_bit(Word word) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(word));
#else
  return 63 - __builtin_clzll(word);
#endif
}

/// Any count will do.
VOXSEG_HOST_DEVICE Word first_bits(std::int32_t count) {
  return count <= 0 ? 0 : (count >= 64 ? ~Word{0} : (Word{1} << count) - 1);
}

struct OverWords : OverItems {
  /// In the patch: that of the first item.
  std::uint64_t first_word;
  std::uint32_t words_a_row;

  /// Of the word's first voxel.
  [[nodiscard]] VOXSEG_HOST_DEVICE Site site_of(const Patch& patch, std::uint64_t word) const {
    const std::uint64_t row = word / words_a_row;
    return {static_cast<std::int32_t>((word - row * words_a_row) * kWordVoxels),
            static_cast<std::int32_t>(row % patch.size.y),
            static_cast<std::int32_t>(row / patch.size.y)};
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t word_of(const Patch& patch, Site site) const {
    return (std::uint64_t{static_cast<std::uint32_t>(patch.size.y)} * site.z + site.y) *
               words_a_row +
           static_cast<std::uint32_t>(site.x) / kWordVoxels;
  }
  /// The bits of the word at `site` that are voxels.
  VOXSEG_HOST_DEVICE static Word voxels_at(const Patch& patch, Site site) {
    return first_bits(patch.size.x - site.x);
  }
};

/// The voxels from `low` to `high`.
template <class T>
struct Select : OverWords {
  static constexpr const char* kName = "selecting voxels";

  const T* values;
  T low;
  T high;
  Word* selected;

  [[nodiscard]] static Cost cost() { return {kWordVoxels * 10.0 * (1 + sizeof(T)), 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Word bit_of(T value) const {
    return value >= low && value <= high ? 1 : 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site site = site_of(patch, first_word + item);
    const T* own = values + patch.index(site);
    Word word = 0;
#ifdef __CUDA_ARCH__
    // A GPU pads its rows to whole cells, which can be loaded as one.
    struct alignas(16) Cell {
      T at[kCellVoxels];
    };
    VOXSEG_UNROLL
    for (int first = 0; first < static_cast<int>(kWordVoxels); first += kCellVoxels) {
      if (site.x + first >= patch.size.x) break;
      const Cell cell = *reinterpret_cast<const Cell*>(own + first);
      VOXSEG_UNROLL
      for (unsigned i = 0; i < kCellVoxels; ++i) word |= bit_of(cell.at[i]) << (first + i);
    }
#else
    for (int i = 0; i < count_bits(voxels_at(patch, site)); ++i) word |= bit_of(own[i]) << i;
#endif
    selected[first_word + item] = word & voxels_at(patch, site);
  }
};

template <class T>
void on_cpu(const Select<T>& op, const Slab& slab);

/// The voxels from `low`, and before `high`, in the volume.
struct SelectBox : OverWords {
  static constexpr const char* kName = "selecting a box";

  Site low;
  Site high;
  Word* selected;

  [[nodiscard]] static Cost cost() { return {400, 0}; }

  /// The site is in the whole grid.
  [[nodiscard]] VOXSEG_HOST_DEVICE Word word_at(Site site) const {
    const bool has_row = site.y >= low.y && site.y < high.y && site.z >= low.z && site.z < high.z;
    return has_row ? first_bits(high.x - site.x) & ~first_bits(low.x - site.x) : 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    selected[first_word + item] = word_at(site_of(patch, first_word + item) + patch.corner);
  }
};

void on_cpu(const SelectBox& op, const Slab& slab);

struct Combine : OverWords {
  static constexpr const char* kName = "combining regions";

  enum class Rule { both, either, first_alone };

  const Word* first;
  const Word* second;
  Rule rule;
  Word* combined;

  [[nodiscard]] static Cost cost() { return {200, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const Word a = first[first_word + item];
    const Word b = second[first_word + item];
    combined[first_word + item] = rule == Rule::either ? a | b : a & (rule == Rule::both ? b : ~b);
  }
};

struct CountBits : OverItems {
  static constexpr const char* kName = "counting a region's voxels";
  /// The words of an item.
  static constexpr std::uint64_t kSpan = 64;

  const Word* bits;
  std::uint64_t word_count;
  std::int64_t* total;

  [[nodiscard]] static Cost cost() { return {kSpan * 300, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    std::int64_t count = 0;
    for (std::uint64_t i = item * kSpan; i < (item + 1) * kSpan && i < word_count; ++i)
      count += count_bits(bits[i]);
    add_shared(total, count);
  }
};

/// A row of a ball, which reaches so far to either side along x.
struct BallRow {
  std::int32_t y;
  std::int32_t z;
  std::int32_t reach;
};

/// The sum of the rows widens as they narrow, so each is read once and shifted with the rest.
struct Dilate : OverWords {
  static constexpr const char* kName = "dilating a region";
  static constexpr int kMostReach = 16;

  const Word* bits;
  /// The widest first.
  const BallRow* rows;
  std::uint32_t row_count;
  /// All ones for an erosion, which dilates the rest.
  Word inversion;
  Word* dilated;

  [[nodiscard]] Cost cost() const { return {1000.0 + 250 * row_count, 0}; }

  /// From a word and those beside it.
  VOXSEG_HOST_DEVICE static Word widened(Word left, Word own, Word right) {
    return own | own << 1 | left >> 63 | own >> 1 | right << 63;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE Word read(const Patch& patch, Site site) const {
    return patch.holds(site) ? (bits[word_of(patch, site)] ^ inversion) & voxels_at(patch, site)
                             : 0;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    constexpr std::int32_t kStep = kWordVoxels;
    const Site site = site_of(patch, first_word + item);
    Word left = 0;
    Word own = 0;
    Word right = 0;
    for (std::uint32_t i = 0; i < row_count; ++i) {
      left |= read(patch, site + Site{-kStep, rows[i].y, rows[i].z});
      own |= read(patch, site + Site{0, rows[i].y, rows[i].z});
      right |= read(patch, site + Site{kStep, rows[i].y, rows[i].z});
      for (int n = rows[i].reach - (i + 1 < row_count ? rows[i + 1].reach : 0); n > 0; --n) {
        const Word wider = widened(left, own, right);
        left = widened(0, left, own);
        right = widened(own, right, 0);
        own = wider;
      }
    }
    dilated[first_word + item] = (own ^ inversion) & voxels_at(patch, site);
  }
};

void on_cpu(const Dilate& op, const Slab& slab);

/// Moves a region by less than a word along each axis. Nothing comes in over the grid's edge.
struct Shift : OverWords {
  static constexpr const char* kName = "shifting a region";

  const Word* bits;
  Site offset;
  Word* shifted;

  [[nodiscard]] static Cost cost() { return {800, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    constexpr std::int32_t kStep = kWordVoxels;
    const Site site = site_of(patch, first_word + item);
    const Site from = site + Site{0, -offset.y, -offset.z};
    const Site beside = from + Site{offset.x > 0 ? -kStep : kStep, 0, 0};
    const Word own = patch.holds(from) ? bits[word_of(patch, from)] : 0;
    const Word other = patch.holds(beside) ? bits[word_of(patch, beside)] : 0;
    Word word = own;
    if (offset.x > 0) word = own << offset.x | other >> (kStep - offset.x);
    if (offset.x < 0) word = own >> -offset.x | other << (kStep + offset.x);
    shifted[first_word + item] = word & voxels_at(patch, site);
  }
};

/// Gives the region's voxels a label, unless they are outside.
struct Paint : OverWords {
  static constexpr const char* kName = "painting a region";

  const Word* bits;
  Label label;
  Label* labels;

  [[nodiscard]] static Cost cost() { return {kWordVoxels * 300, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    Word word = bits[first_word + item];
    if (word == 0) return;
    Label* own = labels + patch.index(site_of(patch, first_word + item));
    if (word == ~Word{0}) {
      const Label painted = label;
      for (unsigned i = 0; i < kWordVoxels; ++i) own[i] = own[i] == kOutside ? kOutside : painted;
      return;
    }
    for (; word != 0; word &= word - 1) {
      Label& voxel = own[lowest_bit(word)];
      voxel = voxel == kOutside ? kOutside : label;
    }
  }
};

/// A waiting voxel takes the commonest label among those of its six neighbours that do not wait,
/// and the lowest of several. The counter gets the number that did.
struct Absorb : OverWords {
  static constexpr const char* kName = "absorbing small parts";

  const Word* waiting;
  Label* labels;
  Word* still_waiting;
  std::int64_t* absorbed;

  [[nodiscard]] static Cost cost() { return {kWordVoxels * 2000, 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE Label settled_label(const Patch& patch, Site site) const {
    if (!patch.holds(site) || (waiting[word_of(patch, site)] >> site.x % 64 & 1) != 0)
      return kOutside;
    return labels[patch.index(site)];
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE Label commonest_around(const Patch& patch, Site site) const {
    // A byte for each neighbour.
    Word around = 0;
    for (int i = 0; i < kFaces; ++i)
      around = around << 8 | settled_label(patch, site + face_offset(i));
    int best = 0;
    for (Word rest = around; rest != 0; rest >>= 8) {
      const auto label = static_cast<Label>(rest);
      int votes = 0;
      for (int i = 0; i < kFaces; ++i) votes += static_cast<Label>(around >> 8 * i) == label;
      const int score = votes << 8 | (kMaxClasses - label);
      if (label != kOutside && score > best) best = score;
    }
    return best == 0 ? kOutside : static_cast<Label>(kMaxClasses - (best & 0xFF));
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Word before = waiting[first_word + item];
    Word left = before;
    for (Word word = before; word != 0; word &= word - 1) {
      const Site site = site_of(patch, first_word + item) + Site{lowest_bit(word), 0, 0};
      const Label label = commonest_around(patch, site);
      if (label == kOutside) continue;
      labels[patch.index(site)] = label;
      left &= ~(Word{1} << lowest_bit(word));
    }
    still_waiting[first_word + item] = left;
    add_shared(absorbed, count_bits(before ^ left));
  }
};

}  // namespace voxseg
