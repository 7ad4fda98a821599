#pragma once

#include <algorithm>
#include <array>
#include <string>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"
#include "core/io/header.hpp"

namespace voxseg::io {

/// Whether an Alignment can pair them.
bool share_a_grid(const Geometry& image, const Geometry& other);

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

  /// Whether each axis is the same in both, but for its direction.
  [[nodiscard]] bool only_flips() const { return only_flips_; }
  [[nodiscard]] std::size_t voxels() const { return extent_.voxels(); }

  /// Calls `visit(index in the image, index in the other)` for every voxel, in parallel.
  template <class Visit>
  void for_voxels(const Visit& visit) const {
    if (steps_[0] == 1)
      return for_tiles(extent_.x, std::integral_constant<std::size_t, 1>(), visit);
    if (steps_[0] == SIZE_MAX)
      return for_tiles(extent_.x, std::integral_constant<std::size_t, SIZE_MAX>(), visit);
    // Where rows lie across each other, only a small cube stays in the cache on both sides.
    for_tiles(kTileSide, steps_[0], visit);
  }

  /// Copies a volume from the other's order into the image's.
  void copy(const void* other, std::size_t voxel_bytes, void* into) const;

  /// Turns a volume from the one's order into the other's, if it `only_flips`.
  template <class T>
  void flip(T* volume) const {
    const bool is_reversed = steps_[0] != 1;
    for_pieces(extent_.rows(), divide_up(kVoxelsPerPiece, extent_.x), [&](Range rows) {
      cpu::run_with_fastest([&, width = extent_.x] {
        for (std::size_t row = rows.begin; row < rows.end; ++row) {
          T* own = volume + row * width;
          T* other = volume + (first_ + row % extent_.y * steps_[1] + row / extent_.y * steps_[2] -
                               (is_reversed ? width - 1 : 0));
          if (other < own) continue;
          if (other > own) std::swap_ranges(own, own + width, other);
          if (is_reversed) std::reverse(own, own + width);
          if (is_reversed && other > own) std::reverse(other, other + width);
        }
      });
    });
  }

 private:
  static constexpr std::size_t kTileSide = 32;

  /// A `step` along x that the compiler knows lets it vectorise the loop.
  template <class Step, class Visit>
  void for_tiles(std::size_t width, Step step, const Visit& visit) const {
    const std::size_t bands = divide_up(extent_.y, kTileSide);
    for_pieces(bands * divide_up(extent_.z, kTileSide), 1, [&](Range piece) {
      cpu::run_with_fastest([&] {
        // Copies, which no store can be thought to change.
        const Step own_step = step;
        const Visit own_visit = visit;
        const std::size_t first_y = piece.begin % bands * kTileSide;
        const std::size_t first_z = piece.begin / bands * kTileSide;
        for (std::size_t first = 0; first < extent_.x; first += width) {
          const std::size_t end = std::min(first + width, extent_.x);
          for (std::size_t z = first_z; z < std::min(first_z + kTileSide, extent_.z); ++z) {
            for (std::size_t y = first_y; y < std::min(first_y + kTileSide, extent_.y); ++y) {
              const std::size_t row = (z * extent_.y + y) * extent_.x;
              const std::size_t start = first_ + y * steps_[1] + z * steps_[2];
              for (std::size_t x = first; x < end; ++x) own_visit(row + x, start + x * own_step);
            }
          }
        }
      });
    });
  }

  Extent extent_;
  bool only_flips_ = true;
  std::size_t first_ = 0;
  /// Steps backwards wrap round, and the sums wrap back.
  std::array<std::size_t, 3> steps_{};
};

}  // namespace voxseg::io
