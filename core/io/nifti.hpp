// NIfTI-1, NIfTI-2 and Analyze 7.5 headers, in and out.
#pragma once

#include <string>
#include <string_view>

#include "core/io/descriptor.hpp"
#include "core/io/layout.hpp"

namespace voxseg::io {

/// `head` is the start of a file's contents.
bool is_nifti(std::string_view head);

/// The header that belongs to `image`, if that is named like the voxel half of a pair.
std::optional<Path> header_beside(const Path& image);

/// `image` is the voxel half of a pair, where the user named that.
Layout parse_nifti(const Path& path, const std::optional<Path>& image = std::nullopt);

/// All that comes before the voxels in a .nii.
std::string nifti_header(const Geometry& geometry, VoxelType type, bool is_labels,
                         std::size_t volumes = 1);

/// The grid that the fields stand for: by the sform, else the qform, else the spacing alone.
Grid grid_of(const NiftiPlacement& placement, const Extent& extent);

/// The NIfTI datatype code.
int datatype_of(VoxelType type);

}  // namespace voxseg::io
