#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "core/base/affine.hpp"

namespace voxseg {

/// Adds to `kept` the indices of up to `count` maps that are wanted, by falling score. It passes
/// over those that are the same as a kept one.
template <class Wanted, class Same>
void keep_best_maps(std::span<const Affine> maps, std::span<const double> scores, std::size_t count,
                    const Wanted& is_wanted, const Same& are_same,
                    std::vector<std::uint32_t>& kept) {
  std::vector<std::uint32_t> order(maps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t i) { return scores[i]; });
  const std::size_t most = kept.size() + count;
  for (const std::uint32_t i : order) {
    const auto is_same = [&](std::uint32_t other) { return are_same(maps[i], maps[other]); };
    if (kept.size() < most && is_wanted(maps[i]) && std::ranges::none_of(kept, is_same))
      kept.push_back(i);
  }
}

}  // namespace voxseg
