// Seeded volumes and models for tests.
#pragma once

#include <span>
#include <vector>

#include "core/algo/pipeline.hpp"
#include "core/image.hpp"

namespace voxseg::test {

enum class Storage { codes, floats };

/// Values stored as codes are rounded, and must lie in [0, 65535]. NaN is outside.
Image image_of(const Extent& extent, std::span<const double> values, Storage storage);

/// One row.
Image image_of(std::span<const double> values, Storage storage);

/// A volume with everything that a pass must cope with: overlapping classes, random labels, voxels
/// and whole stretches that are outside, samples beyond the window, and uneven spacing.
struct Trial {
  Image image;
  Window window;
  std::vector<ClassTerm> terms;
  SweepRule rule;

  Voxels voxels() { return voxels_of(image, window); }
};

Trial make_trial(const Extent& extent, int classes, Storage storage, int neighbors, unsigned seed);

/// Sizes that end inside a word, a cell, a block and a segment, or have an axis of one voxel.
std::vector<Extent> awkward_extents();

Image phantom_image(const Extent& extent, int classes, Storage storage);

/// The whole pipeline.
Segmentation segment_on(Device& device, Image& image, const SegmentOptions& options = {});

inline std::vector<Label> labels_of(const Image& image) {
  return {image.labels.begin(), image.labels.end()};
}

}  // namespace voxseg::test
