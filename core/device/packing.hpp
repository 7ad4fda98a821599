// Voxels cross the bus in the fewest bits that hold them exactly: a mask in 1, or in none where all
// is inside, and whole numbers in 8 or 16, whatever type they have on either side.
#pragma once

#include <cstddef>

#include "core/math/portable.hpp"

namespace voxseg {

struct Packed {
  std::size_t voxels;
  unsigned bits;
};

/// Voxels of 1 and 2 bytes are whole numbers, and those of 4 are floats. Packs the first of
/// `count`, as many as there is room for, in the least of 0, 1, 8, 16 and 32 bits that does and is
/// at least `least_bits`.
Packed pack(const char* voxels, std::size_t count, std::size_t voxel_bytes, unsigned least_bits,
            char* packed, std::size_t room_bytes);

/// The bits of a voxel that was packed so.
VOXSEG_HOST_DEVICE std::uint32_t unpacked(const char* packed, std::uint32_t index, unsigned bits,
                                          std::size_t voxel_bytes) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(packed);
  if (bits == 0) return 1;
  if (bits == 1) return bytes[index / 8] >> index % 8 & 1U;
  if (bits == 32) return bits_of(reinterpret_cast<const float*>(packed)[index]);
  const std::uint32_t whole =
      bits == 8 ? bytes[index] : reinterpret_cast<const std::uint16_t*>(packed)[index];
  return voxel_bytes == sizeof(float) ? bits_of(static_cast<float>(whole)) : whole;
}

}  // namespace voxseg
