// Heads drawn from an atlas, which every device must label alike.
#pragma once

#include "core/device/device.hpp"
#include "core/fit/pipeline.hpp"
#include "core/run/atlas_files.hpp"

namespace voxseg::test {

struct HeadKind {
  double voxel_mm = 2.5;
  /// One is stored as codes.
  std::size_t channels = 1;
  bool is_stripped = false;
  /// It comes with a mask, and with voxels to ignore.
  bool has_masks = false;
};

struct LabelledHead {
  HeadPlace place;
  Segmentation result;
  /// What it held for each voxel, and what it had asked for.
  std::size_t peak_voxel_bytes;
  std::size_t demanded_voxel_bytes;
};

/// Draws one, and labels it with every correction, its structures and its fractions.
LabelledHead label_head(Device& device, const AtlasLevels& atlas, const HeadKind& kind);

void check_same_heads(const LabelledHead& first, const LabelledHead& second);

}  // namespace voxseg::test
