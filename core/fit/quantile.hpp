#pragma once

#include <algorithm>
#include <vector>

namespace voxseg {

/// There must be a value.
template <class T>
T quantile_of(std::vector<T> values, double part) {
  auto rank = static_cast<std::size_t>(part * static_cast<double>(values.size() - 1));
  const auto keep = [&](const auto& test) {
    std::size_t kept = 0;
    for (const T value : values) {
      values[kept] = value;
      kept += test(value) ? 1 : 0;
    }
    values.resize(kept);
  };
  // Half of the library's branches are mistaken, so rounds that have none leave it only a few.
  for (int round = 0; round < 16 && values.size() > 32; ++round) {
    const auto [low, high] = std::minmax(values.front(), values.back());
    const T pivot = std::min(std::max(values[values.size() / 2], low), high);
    std::size_t below = 0;
    std::size_t up_to = values.size();
    for (const T value : values) {
      below += value < pivot ? 1 : 0;
      up_to -= value > pivot ? 1 : 0;
    }
    if (rank < below) {
      keep([pivot](T value) { return value < pivot; });
    } else if (rank >= up_to) {
      keep([pivot](T value) { return value > pivot; });
      rank -= up_to;
    } else {
      return pivot;
    }
  }
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace voxseg
