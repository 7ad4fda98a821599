// Voxels that mix two classes. Such a voxel's value is (1 - f) m1 + f m2 for their pure means m1
// and m2, plus noise (the mixel model of Choi, Haynor and Kim 1991).
#pragma once

#include "core/model/fit_state.hpp"
#include "core/ops/fractions/fractions.hpp"
#include "core/ops/region/region.hpp"

namespace voxseg {

/// For each class, the index of its volume in a map, or kNoPlace.
using VolumeIndices = std::vector<std::uint8_t>;

/// Where a dark class meets a bright one, their mix can look like a third. This gives such layers,
/// as thick as `state.rims` allows, to the classes on either side.
void dissolve_rims(FitState& state, const FitOptions& options, StageLog& stages);

/// With the copy of the labels that it leaves.
MemoryNeed memory_for_rims();

/// Each voxel's two classes and their fractions.
class FractionMap {
 public:
  /// The values decide. If mixed voxels have widened the state's classes, a copy of the state is
  /// labelled again with pure ones, so that asking for fractions changes no label.
  static FractionMap by_values(const FitState& state, const FitOptions& options);

  /// For labels that rules have corrected. These decide the classes, and values only place the
  /// borders between them.
  static FractionMap by_labels(const FitState& state);

  /// In the region, each voxel is all of its label's class.
  void make_pure(const Region& region) { pure_region_ = region; }

  [[nodiscard]] Buffer<float> volumes(const VolumeIndices& indices) const;

  /// Without those volumes.
  static MemoryNeed memory(const JobShape& shape, const FitOptions& options);

 private:
  FractionMap(const FitState& state, bool follows_values);

  Scan scan_;
  Mixes mixes_;
  std::optional<Region> pure_region_;
};

}  // namespace voxseg
