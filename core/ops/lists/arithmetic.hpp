// Stream compaction: the indices of the items that pass a test, as a table.
#pragma once

#include "core/ops/arithmetic.hpp"

namespace voxseg {

constexpr std::uint32_t kWordItems = 32;

/// Sets a bit for each index that passes. An item is a word of them. A `Test` has
/// `operator()(index)`, and its `kSteps`.
template <class Test>
struct MarkIndices : OverItems {
  static constexpr const char* kName = "choosing samples";

  Test test;
  std::uint32_t count;
  std::uint32_t* words;

  [[nodiscard]] static Cost cost() { return {kWordItems * Test::kSteps, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const auto first = static_cast<std::uint32_t>(item) * kWordItems;
    std::uint32_t word = 0;
    for (std::uint32_t i = 0; i < kWordItems && first + i < count; ++i)
      word |= (test(first + i) ? 1U : 0U) << i;
    words[item] = word;
  }
};

/// Lists every `stride`th of the bits that are set. An item is a word.
struct ListMarked : OverItems {
  static constexpr const char* kName = "listing samples";

  const std::uint32_t* words;
  /// For each word, the bits that are set before it.
  const std::uint32_t* ranks;
  std::uint32_t stride;
  std::uint32_t* indices;

  [[nodiscard]] static Cost cost() { return {kWordItems * 100, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    std::uint32_t rank = ranks[item];
    auto index = static_cast<std::uint32_t>(item) * kWordItems;
    for (std::uint32_t word = words[item]; word != 0; word >>= 1, ++index) {
      if ((word & 1) == 0) continue;
      if (rank % stride == 0) indices[rank / stride] = index;
      ++rank;
    }
  }
};

/// Copies the listed entries of several arrays, array by array. An item is one of the list.
struct GatherListed : OverItems {
  static constexpr const char* kName = "gathering samples";

  const std::uint32_t* indices;
  const float* arrays;
  std::uint32_t count;
  /// The entries of each.
  std::uint64_t size;
  float* values;

  [[nodiscard]] Cost cost() const { return {200 + 200.0 * count, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    for (std::uint32_t i = 0; i < count; ++i)
      values[i * items + item] = arrays[i * size + indices[item]];
  }
};

}  // namespace voxseg
