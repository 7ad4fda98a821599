#pragma once

namespace voxseg {

/// A unit of volume, from millilitres down to cubic micrometres.
struct VolumeUnit {
  /// The largest in which that volume is at least a tenth.
  explicit VolumeUnit(double ml);

  const char* symbol = nullptr;
  /// The same in ASCII, as options and the heads of columns have it.
  const char* word = nullptr;
  double per_ml = 1;
};

}  // namespace voxseg
