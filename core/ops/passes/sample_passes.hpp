#pragma once

#include "core/ops/passes/passes.hpp"

namespace voxseg {

/// The passes on a sample of some thousand voxels. That is too little work to repay a transfer, so
/// it stays on the host, whatever the job's device.
class SamplePasses {
 public:
  /// `samples` and `priors` come channel by channel and class by class. All spans must outlive it,
  /// and `assign` writes to `labels`.
  SamplePasses(std::span<const float> samples, std::span<Label> labels, std::vector<Window> windows,
               std::span<const PriorCode> priors = {}, float prior_unit = 0)
      : row_{labels.size(), 1, 1},
        passes_({&host_,
                 {row_},
                 std::vector<Calibration>(samples.size() / labels.size()),
                 host_.upload(row_, samples),
                 host_.upload(row_, labels),
                 nullptr},
                std::move(windows), {host_.upload(row_, priors), prior_unit}) {}

  VoxelPasses& operator*() { return passes_; }
  VoxelPasses* operator->() { return &passes_; }

 private:
  Queue host_;
  Extent row_;
  VoxelPasses passes_;
};

}  // namespace voxseg
