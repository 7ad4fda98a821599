#pragma once

#include "app/labelling.hpp"

namespace voxseg::app {

/// One subject's way through `segment`, which `batch` takes too.
class SegmentJob {
 public:
  /// Checks all that can be checked without reading a voxel. The command must outlive it.
  SegmentJob(const SegmentCommand& command, DevicePool& devices, Context& context);

  [[nodiscard]] Labelling& labelling() { return labelling_; }
  /// About the most memory that it will hold.
  [[nodiscard]] std::size_t peak_bytes() const;

  /// Reads, segments and writes all but the report, whose keys it adds to. Commits nothing.
  Segmentation run(Json& report, const std::function<void(int, int)>& on_sweep = {});

 private:
  void confirm_classes(std::size_t count, const io::Path& source);
  void settle_options();

  const SegmentCommand& command_;
  Context& context_;
  Labelling labelling_;
  /// What -k, the priors, a model and initial labels have said so far. They must agree.
  std::optional<int> classes_;
  SegmentOptions options_;
};

}  // namespace voxseg::app
