// Stored numbers become values by a rescale slope or by a real-world value mapping. One choice
// holds for a whole stack, so that all its slices are in one unit.
#pragma once

#include "core/io/dicom/stacks.hpp"

namespace voxseg::io::dicom {

class ValueScale {
 public:
  /// Throws an input error if the slices have no unit in common.
  explicit ValueScale(const std::vector<Slice>& slices);

  /// `pixels` are the slice's stored numbers. If no one slope serves them all, their values go into
  /// `stored`. A number that nothing maps is no data, and adds a warning.
  [[nodiscard]] Slab slab_of(const Slice& slice, const char* pixels, StoredVoxels& stored,
                             std::vector<std::string>& warnings) const;

 private:
  /// That of the mappings, if they are used.
  std::optional<std::string> unit_;
};

}  // namespace voxseg::io::dicom
