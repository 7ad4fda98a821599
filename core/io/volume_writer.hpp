#pragma once

#include <span>

#include "core/io/header.hpp"
#include "core/io/outputs.hpp"
#include "core/math/label.hpp"

namespace voxseg::io {

enum class OutputFormat { nifti, nifti_gzip, nrrd, meta_image };

/// By the suffix. Throws a usage error for one that is not written.
OutputFormat output_format(const Path& path);

/// Voxels in memory, in the order of their grid.
struct VolumeData {
  VoxelType type;
  std::span<const std::byte> bytes;
  bool is_labels = false;
};

inline VolumeData label_data(std::span<const Label> labels) {
  return {VoxelType::uint8, std::as_bytes(labels), true};
}

void write_volume(PendingOutputs& outputs, const Path& path, const Geometry& geometry,
                  const VolumeData& data);

}  // namespace voxseg::io
