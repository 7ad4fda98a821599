#pragma once

#include "core/device/slab.hpp"
#include "core/ops/sweep/padded_rows.hpp"

namespace voxseg::cpu {

/// `Neighbourhood` for all the voxels of a block.
class LabelSupports {
 public:
  explicit LabelSupports(NeighbourWeights weights) : along_x_(weights.x), rows_(weights) {}

  void load(const Label* labels, const Extent& extent, Place place) {
    rows_.load(labels, extent, place);
    load_row(labels, extent, place, row_);
  }

  void find(UsedLanes lanes, Label label, Lanes<std::int16_t>& supports) const {
    rows_.weigh<std::int8_t>(
        lanes, [label](std::size_t, Label other) { return other == label; }, supports);
    const int weight = along_x_;
    for (const std::size_t i : lanes) {
      const int in_row = (row_[i] == label) + (row_[i + 2] == label);
      supports[i] = static_cast<std::int16_t>(supports[i] + weight * in_row);
    }
  }

 private:
  std::uint8_t along_x_;
  OtherRows rows_;
  PaddedRow row_{};
};

/// Calls `blocks.find(place)` for all of the slab's blocks. `make()` gives each piece its `blocks`.
template <class Make>
void find_in_blocks(const Slab& slab, const Make& make) {
  const Extent extent = slab.extent;
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    auto blocks = make();
    run_with(slab.instructions, [&] {
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        for (std::size_t x = 0; x < extent.x; x += kBlockVoxels)
          blocks.find({row % extent.y, row / extent.y, {x, std::min(x + kBlockVoxels, extent.x)}});
      }
    });
  });
}

}  // namespace voxseg::cpu
