// A region's support function h(n) = max over its voxels x of n . x, and the polytope of the voxels
// with n . x <= h(n) for each normal n. All is in whole numbers. An item is one of the slab's rows.
#pragma once

#include "core/ops/region/arithmetic.hpp"

namespace voxseg {

struct OverRows : OverItems {
  OverWords words;
  const Site* normals;
  std::uint32_t normal_count;

  /// It is added to each support, which is then positive; 0 stands for an empty region.
  static constexpr std::int32_t kSupportOffset = 1 << 30;

  [[nodiscard]] Cost cost() const { return {300.0 * normal_count + 200.0 * words.words_a_row, 0}; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint64_t first_word(std::uint64_t item) const {
    return words.first_word + item * words.words_a_row;
  }
  /// Of the row's first voxel.
  VOXSEG_HOST_DEVICE static std::int32_t height_of(Site row, Site normal) {
    return kSupportOffset + normal.y * row.y + normal.z * row.z;
  }
};

struct FindSupports : OverRows {
  static constexpr const char* kName = "finding a convex hull";

  const Word* bits;
  std::uint32_t* supports;

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Word* own = bits + first_word(item);
    std::uint32_t begin = 0;
    std::uint32_t end = words.words_a_row;
    while (begin < end && own[begin] == 0) ++begin;
    if (begin == end) return;
    while (own[end - 1] == 0) --end;
    const auto first = static_cast<std::int32_t>(begin * kWordVoxels + lowest_bit(own[begin]));
    const auto last =
        static_cast<std::int32_t>((end - 1) * kWordVoxels + highest_bit(own[end - 1]));
    const Site row = words.site_of(patch, first_word(item)) + patch.corner;
    for (std::uint32_t i = 0; i < normal_count; ++i) {
      const Site normal = normals[i];
      raise_shared(supports + i,
                   static_cast<std::uint32_t>(height_of(row, normal) +
                                              normal.x * (normal.x > 0 ? last : first)));
    }
  }
};

struct SelectPolytope : OverRows {
  static constexpr const char* kName = "selecting a convex hull";

  const std::uint32_t* supports;
  Word* selected;

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site row = words.site_of(patch, first_word(item)) + patch.corner;
    std::int32_t begin = 0;
    std::int32_t end = patch.size.x;
    for (std::uint32_t i = 0; i < normal_count && begin < end; ++i) {
      const std::int32_t slope = normals[i].x;
      const std::int32_t room = static_cast<std::int32_t>(supports[i]) - height_of(row, normals[i]);
      if (room < 0 && slope >= 0) {
        end = 0;
      } else if (slope * (end - 1) > room && slope > 0) {
        end = room / slope + 1;
      } else if (slope * begin > room && slope < 0) {
        begin = (room + slope + 1) / slope;
      }
    }
    for (std::uint32_t i = 0; i < words.words_a_row; ++i) {
      const auto x = static_cast<std::int32_t>(i * kWordVoxels);
      selected[first_word(item) + i] = first_bits(end - x) & ~first_bits(begin - x);
    }
  }
};

}  // namespace voxseg
