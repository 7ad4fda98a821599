// The connected components of the classes. In all of these, `indices` holds k + 1 for class k.
#pragma once

#include "core/measure/class_summary.hpp"

namespace voxseg {

struct ComponentSize {
  double amount;
  /// Otherwise it is in voxels.
  bool is_in_mm3;
};

struct Component {
  int label;
  std::uint64_t voxels;
  /// In the grid's millimetres.
  Vector3 centre;
  /// The voxels that its box has along each of the grid's axes.
  std::array<std::uint32_t, 3> box;
  /// It touches a face of the grid, and a voxel without a label.
  bool touches_edge;
  bool touches_outside;
};

struct Components {
  /// From the largest down. Of equals, the lower label comes first.
  std::vector<Component> all;
  /// Each voxel's rank among them, from 1, if that was asked for.
  Buffer<std::uint32_t> numbers;
};

/// The other components grow into those that are smaller than `size`. Voxels are joined by 6, 18 or
/// 26 neighbours.
void absorb_small_components(const Scan& scan, const Volume<Label>& indices, std::size_t classes,
                             ComponentSize size, int connectivity);

/// It also gives the `classes` their count and their closed share.
Components find_components(const Scan& scan, const Volume<Label>& indices,
                           std::span<ClassSummary> classes, int connectivity, bool with_numbers);

/// What either holds on its device while it runs, for each voxel.
std::size_t component_voxel_bytes(const Extent& extent, bool with_numbers);

}  // namespace voxseg
