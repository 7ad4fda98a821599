#include "core/device/domain.hpp"

#include <algorithm>
#include <bit>

namespace voxseg {

unsigned Domain::band_bits(const Extent& extent) {
  constexpr std::size_t kBandVoxels = 4096;
  return static_cast<unsigned>(std::bit_width(kBandVoxels / extent.x / 2));
}

std::size_t Domain::bands(const Extent& extent) {
  return divide_up(extent.rows(), std::size_t{1} << band_bits(extent));
}

Domain::Domain(const Extent& extent, std::span<const std::uint8_t> is_occupied,
               std::uint64_t inside_voxels)
    : band_bits_(band_bits(extent)), before_{0}, inside_voxels_(inside_voxels) {
  for (const std::uint8_t flag : is_occupied) before_.push_back(before_.back() + (flag != 0));
}

std::size_t Domain::occupied_before(std::size_t row) const {
  const std::size_t band = std::min(row >> band_bits_, before_.size() - 2);
  const std::size_t within = row - (band << band_bits_);
  return (before_[band] << band_bits_) + (before_[band + 1] - before_[band]) * within;
}

std::size_t Domain::occupied_rows(Range rows) const {
  return occupied_before(rows.end) - occupied_before(rows.begin);
}

double steps_of(const Visit& visit, Cost cost, const Domain* domain) {
  const std::size_t occupied =
      domain == nullptr ? visit.voxels
                        : std::min(visit.voxels, visit.per_row * domain->occupied_rows(visit.rows));
  return cost.occupied * static_cast<double>(occupied) +
         cost.empty * static_cast<double>(visit.voxels - occupied);
}

}  // namespace voxseg
