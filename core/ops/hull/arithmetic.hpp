// A region's support function h(n) = max over its voxels x of n . x, and the polytope of the voxels
// with n . x <= h(n) for each normal n. All is in whole numbers. An item is one of the slab's rows.
#pragma once

#include "core/ops/region/arithmetic.hpp"

namespace voxseg {

/// Voxels [begin, end) of a row.
struct RowSpan {
  std::int32_t begin;
  std::int32_t end;

  [[nodiscard]] VOXSEG_HOST_DEVICE bool is_empty() const { return begin >= end; }

  /// The greatest slope * x.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::int32_t highest(std::int32_t slope) const {
    return slope * (slope > 0 ? end - 1 : begin);
  }

  /// Keeps those with slope * x <= room.
  VOXSEG_HOST_DEVICE void narrow(std::int32_t slope, std::int32_t room) {
    if (room < 0 && slope >= 0) {
      end = 0;
    } else if (slope * (end - 1) > room && slope > 0) {
      end = room / slope + 1;
    } else if (slope * begin > room && slope < 0) {
      begin = (room + slope + 1) / slope;
    }
  }
};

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
  [[nodiscard]] VOXSEG_HOST_DEVICE Site row_of(const Patch& patch, std::uint64_t item) const {
    return words.site_of(patch, first_word(item)) + patch.corner;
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

  /// From the row's first voxel in the region to its last.
  [[nodiscard]] VOXSEG_HOST_DEVICE RowSpan span_of(std::uint64_t item) const {
    const Word* own = bits + first_word(item);
    std::uint32_t begin = 0;
    std::uint32_t end = words.words_a_row;
    while (begin < end && own[begin] == 0) ++begin;
    if (begin == end) return {};
    while (own[end - 1] == 0) --end;
    return {static_cast<std::int32_t>(begin * kWordVoxels + lowest_bit(own[begin])),
            static_cast<std::int32_t>((end - 1) * kWordVoxels + highest_bit(own[end - 1])) + 1};
  }

  VOXSEG_HOST_DEVICE static std::uint32_t support_of(Site row, RowSpan span, Site normal) {
    return static_cast<std::uint32_t>(height_of(row, normal) + span.highest(normal.x));
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const RowSpan span = span_of(item);
    if (span.is_empty()) return;
    const Site row = row_of(patch, item);
    for (std::uint32_t i = 0; i < normal_count; ++i)
      raise_shared(supports + i, support_of(row, span, normals[i]));
  }
};

void on_cpu(const FindSupports& op, const Slab& slab);

struct SelectPolytope : OverRows {
  static constexpr const char* kName = "selecting a convex hull";

  const std::uint32_t* supports;
  Word* selected;

  [[nodiscard]] VOXSEG_HOST_DEVICE std::int32_t room_at(Site row, std::uint32_t normal) const {
    return static_cast<std::int32_t>(supports[normal]) - height_of(row, normals[normal]);
  }

  VOXSEG_HOST_DEVICE void select(std::uint64_t item, RowSpan span) const {
    for (std::uint32_t i = 0; i < words.words_a_row; ++i) {
      const auto x = static_cast<std::int32_t>(i * kWordVoxels);
      selected[first_word(item) + i] = first_bits(span.end - x) & ~first_bits(span.begin - x);
    }
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& patch, std::uint64_t item) const {
    const Site row = row_of(patch, item);
    RowSpan span{0, patch.size.x};
    for (std::uint32_t i = 0; i < normal_count && !span.is_empty(); ++i)
      span.narrow(normals[i].x, room_at(row, i));
    select(item, span);
  }
};

void on_cpu(const SelectPolytope& op, const Slab& slab);

}  // namespace voxseg
