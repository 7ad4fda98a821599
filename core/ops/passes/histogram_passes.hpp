#pragma once

#include <span>

#include "core/ops/passes/moments.hpp"

namespace voxseg {

/// One bin of a histogram that has a bin for each distinct sample.
struct ValueCount {
  float value;
  std::uint64_t count;
};

/// k-means and EM passes that visit each distinct value once. Sums are integers, so they are
/// exactly those of a pass over the voxels.
class HistogramPasses final : public IntensityPasses {
 public:
  explicit HistogramPasses(std::span<const ValueCount> values) : values_(values) {}

  Moments nearest_moments(const TermTable& terms) override;
  Moments mixture_moments(const TermTable& terms) override;

 private:
  std::span<const ValueCount> values_;
};

}  // namespace voxseg
