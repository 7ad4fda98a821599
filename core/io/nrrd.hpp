#pragma once

#include "core/io/descriptor.hpp"
#include "core/io/layout.hpp"

namespace voxseg::io {

/// For a worker process: a malformed header may crash ITK's NrrdIO.
Layout parse_nrrd(const Path& path);

/// All that comes before the voxels, which follow as gzip.
std::string nrrd_header(const Geometry& geometry, VoxelType type, std::size_t volumes);

}  // namespace voxseg::io
