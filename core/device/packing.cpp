#include "core/device/packing.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

// These return whether nothing was lost.

bool are_ones(std::span<const std::uint8_t> bytes) {
  std::uint8_t others = 0;
  for (const std::uint8_t byte : bytes) others |= byte ^ 1U;
  return others == 0;
}

bool to_bits(std::span<const std::uint8_t> bytes, std::uint8_t* bits) {
  std::uint64_t seen = 0;
  const auto add = [&](std::size_t first, std::size_t count) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &bytes[first], count);
    seen |= eight;
    // The product gathers the last bit of each byte in the top one.
    bits[first / 8] = static_cast<std::uint8_t>(eight * 0x0102040810204080 >> 56);
  };
  for (std::size_t first = 0; first + 8 <= bytes.size(); first += 8) add(first, 8);
  if (bytes.size() % 8 > 0) add(bytes.size() / 8 * 8, bytes.size() % 8);
  return (seen & ~std::uint64_t{0x0101010101010101}) == 0;
}

template <class From, class To>
bool narrow(std::span<const From> from, To* to) {
  std::uint32_t lost = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const From value = from[i];
    if constexpr (std::is_floating_point_v<From>) {
      const auto whole = static_cast<To>(static_cast<int>(at_most(at_least(value, 0), 65535)));
      lost |= bits_of(static_cast<float>(whole)) ^ bits_of(value);
      to[i] = whole;
    } else {
      lost |= static_cast<To>(value) ^ value;
      to[i] = static_cast<To>(value);
    }
  }
  return lost == 0;
}

template <class From>
bool pack_piece(const From* voxels, Range piece, unsigned bits, char* packed) {
  const std::span from(voxels + piece.begin, piece.size());
  char* to = packed + piece.begin * bits / 8;
  if (bits == 8 * sizeof(From)) {
    std::memcpy(to, from.data(), from.size_bytes());
    return true;
  }
  if constexpr (sizeof(From) == 1) {
    return bits == 0 ? are_ones(from) : to_bits(from, reinterpret_cast<std::uint8_t*>(to));
  } else {
    return bits == 8 ? narrow(from, reinterpret_cast<std::uint8_t*>(to))
                     : narrow(from, reinterpret_cast<std::uint16_t*>(to));
  }
}

template <class From>
Packed pack_as(const char* voxels, std::size_t all, unsigned least_bits, char* packed,
               std::size_t room_bytes) {
  for (unsigned bits = std::max(least_bits, sizeof(From) == 1 ? 0U : 8U);;
       bits = bits == 0 ? 1 : std::max(2 * bits, 8U)) {
    const std::size_t count = std::min(all, 8 * room_bytes / std::max(bits, 1U));
    std::atomic<bool> holds = true;
    for_pieces(count, kVoxelsPerPiece, [&](Range piece) {
      cpu::run_with_fastest([&] {
        if (holds && !pack_piece(reinterpret_cast<const From*>(voxels), piece, bits, packed))
          holds = false;
      });
    });
    if (holds) return {count, bits};
  }
}

}  // namespace

Packed pack(const char* voxels, std::size_t count, std::size_t voxel_bytes, unsigned least_bits,
            char* packed, std::size_t room_bytes) {
  const auto as = voxel_bytes == 1   ? pack_as<std::uint8_t>
                  : voxel_bytes == 2 ? pack_as<std::uint16_t>
                                     : pack_as<float>;
  return as(voxels, count, least_bits, packed, room_bytes);
}

}  // namespace voxseg
