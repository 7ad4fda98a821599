#pragma once

#include <cstddef>

#include "core/schedule/slabs.hpp"

namespace voxseg {

constexpr int kRowColours = 4;

/// A box's rows with one parity of y and of z. None is next to another, so a sweep updates them all
/// at once. They are numbered with y running fastest.
class RowColour {
 public:
  RowColour(const Box& box, int colour)
      : first_y_(box.y.begin + (box.y.begin + static_cast<std::size_t>(colour % 2)) % 2),
        first_z_(box.z.begin + (box.z.begin + static_cast<std::size_t>(colour / 2)) % 2),
        per_slice_((box.y.end + 1 - first_y_) / 2),
        slices_((box.z.end + 1 - first_z_) / 2) {}

  [[nodiscard]] std::size_t count() const { return per_slice_ * slices_; }
  [[nodiscard]] std::size_t per_slice() const { return per_slice_; }
  [[nodiscard]] std::size_t y(std::size_t row) const { return first_y_ + 2 * (row % per_slice_); }
  [[nodiscard]] std::size_t z(std::size_t row) const { return first_z_ + 2 * (row / per_slice_); }

 private:
  std::size_t first_y_;
  std::size_t first_z_;
  std::size_t per_slice_;
  std::size_t slices_;
};

}  // namespace voxseg
