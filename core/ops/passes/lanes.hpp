// The CPU passes work on blocks of a fixed number of voxels, so that their loops are whole vectors.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstring>

#include "core/base/parallel.hpp"
#include "core/math/label.hpp"
#include "core/math/portable.hpp"

namespace voxseg::cpu {

constexpr std::size_t kBlockVoxels = 256;

/// The bytes in the widest vector.
constexpr std::size_t kChunkVoxels = 64;

template <class T>
struct alignas(64) Lanes : std::array<T, kBlockVoxels> {};

/// The indices of the chunks' lanes that hold a block's first `voxels`. The compiler can see that a
/// loop over them leaves no remainder.
class UsedLanes {
 public:
  struct Iterator {
    std::size_t lane;

    std::size_t operator*() const { return lane; }
    void operator++() { ++lane; }
    bool operator!=(const Iterator& other) const { return lane < other.lane; }
  };

  explicit UsedLanes(std::size_t voxels) : chunks_(divide_up(voxels, kChunkVoxels)) {}

  [[nodiscard]] std::size_t size() const { return chunks_ * kChunkVoxels; }
  [[nodiscard]] static Iterator begin() { return {0}; }
  [[nodiscard]] Iterator end() const { return {size()}; }

 private:
  std::size_t chunks_;
};

/// Some of a block's lanes, in any order.
class LaneList {
 public:
  void add(std::size_t lane) { add_if(lane, true); }
  /// Without a branch.
  void add_if(std::size_t lane, bool is_wanted) {
    lanes_[size_] = static_cast<std::uint16_t>(lane);
    size_ += is_wanted ? 1 : 0;
  }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::uint16_t* begin() const { return lanes_.data(); }
  [[nodiscard]] const std::uint16_t* end() const { return begin() + size_; }

 private:
  std::array<std::uint16_t, kBlockVoxels + 1> lanes_;
  std::size_t size_ = 0;
};

/// Calls `visit(i)` for each of the lanes whose flag is 1. The others' flags are 0.
template <class Visit>
void for_flagged(UsedLanes lanes, const Lanes<std::uint8_t>& flags, const Visit& visit) {
  for (std::size_t chunk = 0; chunk < lanes.size(); chunk += kChunkVoxels) {
    // Bit b of byte j stands for lane 8 b + j.
    std::array<std::uint64_t, 8> eights;
    std::memcpy(eights.data(), &flags[chunk], kChunkVoxels);
    std::uint64_t bits = 0;
    for (std::size_t b = 0; b < eights.size(); ++b) bits |= eights[b] << b;
    for (; bits != 0; bits &= bits - 1) {
      const auto bit = static_cast<std::size_t>(std::countr_zero(bits));
      const std::size_t byte = std::endian::native == std::endian::little ? bit / 8 : 7 - bit / 8;
      visit(chunk + bit % 8 * 8 + byte);
    }
  }
}

inline std::size_t count_flagged(UsedLanes lanes, const Lanes<std::uint8_t>& flags) {
  std::uint64_t sums = 0;
  for (std::size_t i = 0; i < lanes.size(); i += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &flags[i], sizeof(eight));
    sums += eight;
  }
  // The bytes add up in pairs, and the product gathers those in its top.
  return ((sums + (sums >> 8)) & 0x00FF00FF00FF00FF) * 0x0001000100010001 >> 48;
}

/// For at most a block. A call to memcpy, or the string instruction that GCC puts in its place,
/// takes longer to start than this takes in all.
inline void copy_bytes(const std::uint8_t* from, std::size_t count, std::uint8_t* into) {
  constexpr std::size_t kStep = 32;
  const auto copy_step = [&](std::size_t at) {
    using Bytes [[gnu::vector_size(kStep)]] = std::uint8_t;
    Bytes bytes;
    std::memcpy(&bytes, from + at, kStep);
    std::memcpy(into + at, &bytes, kStep);
  };
  if (count < kStep) {
    std::memcpy(into, from, count);
    return;
  }
  VOXSEG_UNROLL
  for (std::size_t at = 0; at + kStep < kBlockVoxels; at += kStep) {
    if (at + kStep < count) copy_step(at);
  }
  copy_step(count - kStep);
}

/// Calls `visit(stretch)` for the stretches of the range that remain without its chunks that are
/// wholly outside. A loop that cannot be vectorised should spend no time on those.
template <class Visit>
void for_occupied(const Label* labels, Range range, const Visit& visit) {
  std::size_t begin = range.begin;
  for (std::size_t at = begin; at + kChunkVoxels <= range.end; at += kChunkVoxels) {
    Label any = kOutside;
    for (std::size_t i = 0; i < kChunkVoxels; ++i) any |= labels[at + i];
    if (any != kOutside) continue;
    if (begin < at) visit(Range{begin, at});
    begin = at + kChunkVoxels;
  }
  if (begin < range.end) visit(Range{begin, range.end});
}

/// The lanes past the end of a short block are outside.
inline void load_labels(const Label* from, std::size_t count, Lanes<Label>& into) {
  std::fill_n(&into[UsedLanes(count).size() - kChunkVoxels], kChunkVoxels, kOutside);
  copy_bytes(from, count, into.data());
}

}  // namespace voxseg::cpu
