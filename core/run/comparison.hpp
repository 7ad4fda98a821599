#pragma once

#include <cstdint>
#include <map>

#include "core/base/grid.hpp"
#include "core/run/context.hpp"

namespace voxseg::run {

/// One label's voxels in two volumes.
struct Overlap {
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  std::uint64_t both = 0;

  [[nodiscard]] double dice() const {
    return 2 * static_cast<double>(both) / static_cast<double>(first + second);
  }
};

struct Comparison {
  Grid grid;
  /// For each label that either has, 0 too.
  std::map<int, Overlap> overlaps;
};

/// Both are read as labels on the first one's grid.
Comparison compare_files(const io::Path& first, const io::Path& second, Context& context);

}  // namespace voxseg::run
