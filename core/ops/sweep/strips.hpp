// The order in which a sweep takes a box's rows.
//
// Taking the four row colours one by one reads every label four times. An odd row waits only for
// the two even rows beside it, so a slice's two colours can go together: first a seam, one even
// row in every `period`, and then the strips between the seams, each from end to end while its
// rows are still in the cache. With a period of 2, the seams and the strips are the two colours.
#pragma once

#include <cstdint>
#include <vector>

#include "core/math/portable.hpp"

namespace voxseg {

struct Box;
struct Extent;
struct Range;

/// A row's colour is the parity of its y, plus twice that of its z.
constexpr std::size_t kRowColours = 4;

/// Runs of rows, none of which is next to another, in every other slice. They are numbered with y
/// running fastest.
struct Strips {
  std::uint32_t first_y;
  std::uint32_t first_z;
  /// From one strip's first row to the next one's.
  std::uint32_t period;
  /// A slice's last strip may reach beyond the box. It has no such rows.
  std::uint32_t rows_each;
  std::uint32_t per_slice;
  std::uint32_t slices;

  [[nodiscard]] std::size_t count() const { return std::size_t{per_slice} * slices; }

  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t z(std::uint32_t strip) const {
    return first_z + 2 * (strip / per_slice);
  }
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t y(std::uint32_t strip) const {
    return first_y + period * (strip % per_slice);
  }
  /// The row of a strip whose turn it is. An even row goes before the odd one that precedes it.
  [[nodiscard]] VOXSEG_HOST_DEVICE std::uint32_t offset(std::uint32_t turn) const {
    return turn + 1 < rows_each ? turn ^ 1 : turn;
  }
};

/// The row colours that a sweep may update in one visit to a slab: those whose rows have no
/// neighbour in another slab that they also change.
std::vector<Range> colour_phases(const std::vector<Box>& slabs, const Extent& extent);

/// What updates the box's rows of `colours`, one after another. The period is even, and 2 unless
/// the box has whole slices and the colours are whole pairs.
std::vector<Strips> strips_of(const Box& box, Range colours, std::size_t period);

}  // namespace voxseg
