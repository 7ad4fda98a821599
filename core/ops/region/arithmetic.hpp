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

  /// Of a voxel, as a GPU takes them by cells.
  [[nodiscard]] static Cost cost() { return {10.0 * (1 + sizeof(T)), 10.0 * (1 + sizeof(T))}; }

  /// It has no branch, so that it can take whole vectors.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool has(T value) const {
    return ((value >= low) & (value <= high)) != 0;
  }
};

template <class T>
void on_cpu(const Select<T>& op, const Slab& slab);
template <class T>
void on_gpu(const Select<T>& op, const Slab& slab);

/// The voxels from `low`, and before `high`, in the volume; but not those of `without`.
struct SelectBox : OverWords {
  static constexpr const char* kName = "selecting a box";

  Site low;
  Site high;
  /// It may be null.
  const Word* without;
  Word* selected;

  [[nodiscard]] static Cost cost() { return {400, 0}; }

  // These take places in the whole grid.
  [[nodiscard]] VOXSEG_HOST_DEVICE bool has_row(Site site) const {
    return site.y >= low.y && site.y < high.y && site.z >= low.z && site.z < high.z;
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE Word columns_from(std::int32_t x) const {
    return first_bits(high.x - x) & ~first_bits(low.x - x);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site site = site_of(patch, first_word + item) + patch.corner;
    const Word word = has_row(site) ? columns_from(site.x) : 0;
    selected[first_word + item] = without != nullptr ? word & ~without[first_word + item] : word;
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

/// A row of a ball.
struct alignas(16) BallRow {
  std::int32_t y;
  std::int32_t z;
  /// By so many voxels it reaches further to either side than the next row, or the last than none.
  std::int32_t widenings;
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

  [[nodiscard]] Cost cost() const { return {1000.0 + 150 * row_count, 0}; }

  /// From a word and those beside it.
  VOXSEG_HOST_DEVICE static Word widened(Word left, Word own, Word right) {
    return own | own << 1 | left >> 63 | own >> 1 | right << 63;
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    constexpr std::int32_t kStep = kWordVoxels;
    const Site site = site_of(patch, first_word + item);
    const Word own_voxels = voxels_at(patch, site);
    const Word right_voxels = voxels_at(patch, site + Site{kStep, 0, 0});
    const Word* centre = bits + first_word + item;
    Word left = 0;
    Word own = 0;
    Word right = 0;
    for (std::uint32_t i = 0; i < row_count; ++i) {
      const BallRow row = rows[i];
      if (patch.holds({0, site.y + row.y, site.z + row.z})) {
        const Word* other = centre + (std::int64_t{row.z} * patch.size.y + row.y) * words_a_row;
        own |= (*other ^ inversion) & own_voxels;
        if (site.x > 0) left |= other[-1] ^ inversion;
        if (right_voxels != 0) right |= (other[1] ^ inversion) & right_voxels;
      }
      for (int n = 0; n < row.widenings; ++n) {
        const Word wider = widened(left, own, right);
        left = widened(0, left, 0);
        right = widened(0, right, 0);
        own = wider;
      }
    }
    dilated[first_word + item] = (own ^ inversion) & own_voxels;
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

  /// Of a voxel, as a GPU takes them by cells.
  [[nodiscard]] static Cost cost() { return {30, 30}; }

  void operator()(const Patch& patch, std::uint64_t item) const {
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

void on_gpu(const Paint& op, const Slab& slab);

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
