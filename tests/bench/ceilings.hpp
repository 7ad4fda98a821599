// What a device can do at best, measured with loops that do nothing else.
#pragma once

namespace voxseg::test {

/// Each is per second.
struct Ceilings {
  /// Read plus written, in a large copy.
  double bytes = 0;
  /// Independent multiply-adds of floats.
  double operations = 0;
  /// TF32 multiply-adds of the warp-wide matrix instruction, if there is one.
  double tensor_operations = 0;
};

Ceilings cpu_ceilings();
/// Of the first GPU. Only a build with CUDA has it.
Ceilings gpu_ceilings();

}  // namespace voxseg::test
