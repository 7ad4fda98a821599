// The connected parts of the classes.
#pragma once

#include "core/fit/class_summary.hpp"
#include "core/fit/options.hpp"

namespace voxseg {

struct Component {
  int label;
  std::uint64_t voxels;
  /// In the grid's millimetres.
  Vector3 centre;
  /// The voxels that its box has along each of the grid's axes.
  std::array<std::uint32_t, 3> box;
  /// A face of the grid; a voxel without a label.
  bool touches_edge;
  bool touches_outside;
};

struct Components {
  /// From the largest down. Of equals, the lower label comes first.
  std::vector<Component> all;
  /// Each voxel's place among them, from 1, if that was asked for.
  Buffer<std::uint32_t> numbers;
};

// `indices` holds k + 1 for class k.

/// The other parts grow into those that are under `options.min_component`.
void absorb_small_parts(const Scan& scan, const Volume<Label>& indices, std::size_t classes,
                        const SegmentOptions& options);

/// Also counts them in `classes`.
Components find_components(const Scan& scan, const Volume<Label>& indices,
                           std::span<ClassSummary> classes, const SegmentOptions& options);

}  // namespace voxseg
