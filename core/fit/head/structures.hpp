#pragma once

#include "core/fit/class_summary.hpp"
#include "core/fit/head/head.hpp"

namespace voxseg {

struct Structures {
  /// FreeSurfer's numbers.
  Buffer<Label> labels;
  /// In the order of those.
  std::vector<ClassSummary> summaries;
};

/// Names the part of each voxel that has a tissue. `scan` has the input's samples, and the tissues
/// as its labels. `tissues` are their classes.
Structures find_structures(const Head& head, const Scan& scan, const Model& tissues);

}  // namespace voxseg
