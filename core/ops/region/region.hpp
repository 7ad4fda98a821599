// Sets of voxels, and their morphology.
#pragma once

#include "core/ops/region/arithmetic.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// Some of a grid's voxels, whether its scan has them inside or not. It never changes.
class Region {
 public:
  /// Its bits are for an operation to write.
  explicit Region(const Scan& scan) : scan_(scan), bits_(scan.queue->make_bits(scan.grid.extent)) {}

  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] const Bits& bits() const { return bits_; }

 private:
  Scan scan_;
  Bits bits_;
};

/// For a `Demand`: what so many regions take, with finding the parts of one.
std::size_t region_voxel_bytes(const Extent& extent, std::size_t regions);

OverWords own_words(const Slab& slab);

constexpr Site along(std::size_t axis, int steps) {
  return {axis == 0 ? steps : 0, axis == 1 ? steps : 0, axis == 2 ? steps : 0};
}

/// Where a volume of labels, codes or floats is from `low` to `high`.
template <class T>
Region select(const Scan& scan, const Volume<T>& volume, std::type_identity_t<T> low,
              std::type_identity_t<T> high);

Region inside_of(const Scan& scan);

/// The voxels inside whose first channel's sample is at least `low`, and less than `high`.
Region samples_from(const Scan& scan, double low, double high);

/// The same without an upper end.
Region at_least(const Scan& scan, double sample);

std::int64_t voxels_in(const Region& region);

/// The voxels from `low`, and before `high`.
Region box_of(const Scan& scan, Site low, Site high);

/// The first and the last layer along each of the axes that is named, and longer than a voxel.
Region faces_of(const Scan& scan, std::array<bool, 3> axes = {true, true, true});

Region operator&(const Region& first, const Region& second);
Region operator|(const Region& first, const Region& second);
Region operator-(const Region& first, const Region& second);
Region operator~(const Region& region);

// By the ball of the voxels whose centres are within `mm` of a voxel's. One that reaches further
// than Dilate::kMostReach voxels is taken in equal steps. Nothing comes in over the grid's edge.
// It is flat along the axes that are not named.

using Axes = std::array<bool, 3>;
constexpr Axes kAllAxes{true, true, true};

Region dilated(const Region& region, double mm, Axes axes = kAllAxes);
Region eroded(const Region& region, double mm, Axes axes = kAllAxes);
Region opened(const Region& region, double mm, Axes axes = kAllAxes);
Region closed(const Region& region, double mm, Axes axes = kAllAxes);

/// So many steps along an axis, as a translation. What passes the grid's edge is lost.
Region shifted(Region region, std::size_t axis, int steps);

/// With the voxels that share a face with it.
Region with_neighbours(const Region& region);

/// Changes no label that is kOutside, which may itself be painted.
void paint(const Region& region, Label label, const Volume<Label>& labels);

/// The labels around the region grow into it, as far as they can reach, in time proportional to
/// the voxels. The region must lie inside.
void absorb(Region region, const Volume<Label>& labels);

/// The scan with labels of its own, and only the region inside.
Scan masked(Scan scan, const Region& region);

}  // namespace voxseg
