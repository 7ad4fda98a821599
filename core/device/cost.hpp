#pragma once

#include <cmath>

namespace voxseg {

/// The most that a voxel can cost an operation on a GPU, whatever the data, in steps. A step is
/// about an instruction, and a byte of memory traffic is four. Stating several times too much only
/// makes launches shorter than they need be.
struct Cost {
  /// In the rows that have a voxel inside.
  double occupied;
  /// In the others.
  double empty;
  /// For an operation on items: what all can take together, if that is known to be less.
  double most_in_all = HUGE_VAL;
};

}  // namespace voxseg
