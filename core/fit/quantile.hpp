#pragma once

#include <algorithm>
#include <vector>

namespace voxseg {

/// There must be a value.
template <class T>
T quantile_of(std::vector<T> values, double part) {
  const auto place =
      values.begin() + static_cast<std::ptrdiff_t>(part * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace voxseg
