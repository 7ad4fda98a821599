#pragma once

#include <array>
#include <string>

#include "core/base/parallel.hpp"
#include "core/io/header.hpp"

namespace voxseg::io {

/// Pairs the voxels of an image with those of another volume on its grid, such as a mask. That may
/// store its axes in another order or direction.
class Alignment {
 public:
  /// Any other grid is an input error, in which the roles name the volumes, as in "mask".
  Alignment(const Geometry& image, const Geometry& other, const std::string& role,
            const std::string& image_role = "image");

  /// Whether each voxel has the same index in both.
  [[nodiscard]] bool keeps_order() const {
    return steps_ == std::array<std::size_t, 3>{1, extent_.x, extent_.x * extent_.y};
  }

  /// Calls `visit(index in the image, index in the other)` for every voxel, in parallel.
  template <class Visit>
  void for_voxels(const Visit& visit) const {
    for_pieces(extent_.rows(), divide_up(kVoxelsPerPiece, extent_.x), [&](Range rows) {
      // Copies, which no store can be thought to change, let the loop be vectorised.
      const Alignment own = *this;
      const Visit own_visit = visit;
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const std::size_t start =
            first_ + row % extent_.y * steps_[1] + row / extent_.y * steps_[2];
        for (std::size_t x = 0; x < own.extent_.x; ++x) {
          own_visit(row * own.extent_.x + x, start + x * own.steps_[0]);
        }
      }
    });
  }

 private:
  Extent extent_;
  std::size_t first_ = 0;
  /// Steps backwards wrap round, and the sums wrap back.
  std::array<std::size_t, 3> steps_{};
};

}  // namespace voxseg::io
