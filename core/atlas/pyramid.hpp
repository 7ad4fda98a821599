#pragma once

#include "core/atlas/atlas.hpp"
#include "core/base/bounds.hpp"
#include "core/model/memory_need.hpp"
#include "core/ops/node_voxels/node_voxels.hpp"
#include "core/registration/deformable_registration.hpp"

namespace voxseg {

/// An atlas with what every registration to it needs: the coarser levels that its schedule names,
/// and the outline of its organ.
class AtlasPyramid {
 public:
  /// Throws an input error if the atlas holds no organ, or its schedule would need too much memory.
  explicit AtlasPyramid(Atlas atlas);

  [[nodiscard]] const Atlas& atlas() const { return atlas_; }
  [[nodiscard]] const AtlasDescription& description() const { return atlas_.description; }
  [[nodiscard]] std::span<const HistogramPrior> histogram_priors() const { return priors_; }

  /// Level 0 is the atlas's own map, and each further one has twice the spacing.
  [[nodiscard]] const ProbabilityMap& level(std::size_t index) const {
    return index == 0 ? atlas_.map : coarser_[index - 1];
  }
  /// All the levels, on a device.
  [[nodiscard]] std::vector<DeviceMap> upload(Queue& queue) const;

  /// The positions of the outline level's cells that lie mostly in this zone, or further in.
  [[nodiscard]] std::vector<Vector3> cells_within(Zone zone) const;
  /// The box of the displacement's lattices.
  [[nodiscard]] const LatticeBox& box() const { return box_; }
  /// Where the organ or its margin is within the schedule's reach.
  [[nodiscard]] MarkedCells near_organ() const { return {outline().lattice(), is_near_.data()}; }

  /// What its levels and a registration to it take on a device.
  [[nodiscard]] std::size_t table_bytes(const JobShape& shape) const;

 private:
  [[nodiscard]] const ProbabilityMap& outline() const {
    return level(description().schedule.outline_level);
  }
  [[nodiscard]] std::vector<std::uint32_t> indices_within(Zone zone) const;

  Atlas atlas_;
  std::vector<HistogramPrior> priors_;
  std::vector<ProbabilityMap> coarser_;
  LatticeBox box_;
  /// For each cell of the outline level.
  std::vector<std::uint8_t> is_near_;
};

}  // namespace voxseg
