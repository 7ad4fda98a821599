#pragma once

#include <span>

#include "core/base/buffer.hpp"
#include "core/io/header.hpp"
#include "core/io/outputs.hpp"

namespace voxseg::io {

enum class OutputFormat { nifti, nifti_gzip, nrrd, meta_image, png, tiff };

/// By the suffix. Throws a usage error for one that is not written.
OutputFormat output_format(const Path& path);

/// Voxels in memory, in the order of their grid.
struct VolumeData {
  VoxelType type;
  std::span<const std::byte> bytes;
  bool is_labels = false;
  /// More than one make a 4-D file.
  std::size_t volumes = 1;
};

template <class Unsigned>
VolumeData label_data(const Buffer<Unsigned>& labels) {
  return {integer_type(sizeof(Unsigned), false), std::as_bytes(labels.span()), true};
}

inline VolumeData float_data(std::span<const float> volumes, const Extent& extent) {
  return {VoxelType::float32, std::as_bytes(volumes), false, volumes.size() / extent.voxels()};
}

/// Throws a usage error if the format cannot hold such a volume. Returns a warning of what it will
/// lose, or "".
std::string check_fits_format(const Path& path, const Geometry& geometry, VoxelType type,
                              bool is_4d = false);

void write_volume(PendingOutputs& outputs, const Path& path, const Geometry& geometry,
                  const VolumeData& data);

}  // namespace voxseg::io
