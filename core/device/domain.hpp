#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/grid.hpp"
#include "core/base/parallel.hpp"
#include "core/device/cost.hpp"

namespace voxseg {

/// Which rows of a mask are occupied, and so where the work lies. Rows are numbered with y running
/// fastest, and are known in bands of a few thousand voxels.
class Domain {
 public:
  /// A band has 2^this rows.
  static unsigned band_bits(const Extent& extent);
  static std::size_t bands(const Extent& extent);

  /// `is_occupied` is other than 0 for each band with a voxel inside.
  Domain(const Extent& extent, std::span<const std::uint8_t> is_occupied,
         std::uint64_t inside_voxels);

  [[nodiscard]] std::uint64_t inside_voxels() const { return inside_voxels_; }
  [[nodiscard]] std::size_t occupied_rows(Range rows) const;

 private:
  [[nodiscard]] std::size_t occupied_before(std::size_t row) const;

  unsigned band_bits_;
  /// For each band, and once more, the occupied ones before it.
  std::vector<std::size_t> before_;
  std::uint64_t inside_voxels_;
};

/// Some of the voxels of a run of rows, at most `per_row` of each.
struct Visit {
  Range rows;
  std::size_t per_row;
  std::size_t voxels;
};

/// The most steps that it can take. Without a domain, every row counts as occupied.
double steps_of(const Visit& visit, Cost cost, const Domain* domain);

}  // namespace voxseg
