#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/anatomy.hpp"
#include "core/base/grid.hpp"
#include "core/base/parallel.hpp"
#include "core/math/atlas_cells.hpp"

namespace voxseg {

/// How probable each part of a head is, on a lattice whose axes run to the right, anterior and
/// superior. Few parts meet in one cell, so each lists only its own.
struct Atlas {
  Extent extent;
  double spacing = 1;
  /// The first cell's position. The brain's centre is at 0.
  Vector3 origin{};
  /// Its kinds are looks. Otherwise they are the indices of parts.
  bool has_looks = false;
  /// For each cell, and once more: where its shares begin. They add up to kFullShare.
  std::vector<std::uint32_t> starts = {};
  std::vector<Share> shares = {};

  [[nodiscard]] std::size_t kinds() const { return has_looks ? kLooks : kParts.size(); }
  [[nodiscard]] Look look_of(std::size_t kind) const {
    return has_looks ? static_cast<Look>(kind) : kParts[kind].look;
  }
  [[nodiscard]] std::span<const Share> cell(std::size_t index) const {
    return {shares.data() + starts[index], shares.data() + starts[index + 1]};
  }
  [[nodiscard]] Grid grid() const {
    return {extent, {{{spacing, 0, 0}, {0, spacing, 0}, {0, 0, spacing}}}, origin};
  }
  /// With the addresses at which a processor holds the two lists.
  [[nodiscard]] AtlasCells cells(const std::uint32_t* held_starts, const Share* held_shares) const;

  /// Sets every cell. `weigh(x, y, z, weights)` adds to a weight for each kind, in any unit; they
  /// start at 0, and must not all stay so. What is less than half a `step` of shares is dropped.
  void fill(unsigned step,
            const std::function<void(std::size_t, std::size_t, std::size_t, float*)>& weigh);
};

/// Blurred, with every second cell, and with looks.
Atlas halved(const Atlas& atlas);

}  // namespace voxseg
