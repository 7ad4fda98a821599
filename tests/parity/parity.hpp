// Checks that hold for every device.
#pragma once

#include "tests/support/volumes.hpp"

namespace voxseg::test {

/// Every pass gives the same bits on both devices.
void check_same_passes(Device& first, Device& second, const Extent& extent, int classes,
                       Storage storage, int neighbors);

/// Every pass agrees with tests/reference.
void check_against_reference(Device& device, const Extent& extent, int classes, Storage storage,
                             int neighbors);

/// Calls `check(extent, classes, storage, neighbors)` on the awkward sizes, with the numbers of
/// classes on either side of each switch between kernels.
template <class Check>
void for_awkward_cases(const Check& check) {
  std::size_t turn = 0;
  for (const Extent& extent : awkward_extents()) {
    for (const int classes : {2, 3, 4, 5, 7, 8, 9, 255}) {
      for (const Storage storage : {Storage::codes, Storage::floats}) {
        check(extent, classes, storage, std::array{26, 6, 26, 18, 26}[turn++ % 5]);
      }
    }
  }
}

}  // namespace voxseg::test
