#pragma once

#include <cstdint>
#include <vector>

#include "core/image.hpp"
#include "core/math/gaussian.hpp"

namespace voxseg {

struct ValueCount {
  float value;
  std::uint64_t count;
};

/// What is learnt about an image's samples before any fit.
struct Survey {
  std::uint64_t inside_voxels = 0;
  /// Leaves out the few samples that lie far beyond all the rest.
  Window window{};
  /// The distinct samples in the window, rising. For integer data they are counted over every
  /// voxel; for floats, usually over a subset.
  std::vector<ValueCount> values;
  bool is_histogram = false;
  /// The standard deviation of `values`.
  double spread = 0;
  /// No class gets narrower than this, so that a constant one keeps a finite density.
  double least_sd = 0;
};

/// Throws an input error unless the voxels that are inside have `classes` distinct values.
Survey survey_image(const Image& image, int classes);

}  // namespace voxseg
