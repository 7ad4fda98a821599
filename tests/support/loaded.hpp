// A test's volumes on a device, ready for single passes.
#pragma once

#include "core/device/device.hpp"
#include "core/ops/sweep/sweep.hpp"

namespace voxseg::test {

/// On the host.
struct Voxels {
  Image& image;
  std::vector<Window> windows;
  /// A volume for each class, or none.
  std::span<Belief> beliefs = {};
  std::span<const PriorCode> priors = {};
  float prior_unit = 0;
};

class Loaded {
 public:
  /// `more_voxel_bytes` are for volumes that are yet to be made.
  Loaded(Device& device, const Voxels& voxels, std::size_t more_voxel_bytes = 0);

  SweepResult sweep(const TermTable& terms, const SweepRule& rule) {
    return voxseg::sweep(passes, terms, rule, beliefs);
  }

  /// Brings the host's labels and beliefs up to date.
  void collect();

  Voxels host;
  std::unique_ptr<Queue> queue;
  Scan scan;
  Volume<Belief> beliefs;
  VoxelPasses passes;
};

/// Each voxel is certain of its label.
std::vector<Belief> certain_beliefs(const Image& image, std::size_t classes);

/// All of it, as the CPU holds it.
Patch patch_of(const Image& image);

}  // namespace voxseg::test
