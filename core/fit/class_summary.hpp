#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/image.hpp"
#include "core/base/model.hpp"

namespace voxseg {

/// The plain statistics of the voxels with one label, in the input's units.
struct ClassSummary {
  int label = 0;
  std::string name;
  std::uint64_t voxels = 0;
  double volume_ml = 0;
  /// For each channel; NaN for a class without voxels.
  std::vector<double> mean;
  std::vector<double> sd;
};

/// One for each of the model's classes. `indices` holds k + 1 for class k, and 0 for no class.
std::vector<ClassSummary> summarise(const Image& image, std::span<const Label> indices,
                                    const Model& model);
std::vector<ClassSummary> summarise(const Image& image, std::span<const std::uint16_t> indices,
                                    const Model& model);

}  // namespace voxseg
