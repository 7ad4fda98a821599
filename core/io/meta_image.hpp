#pragma once

#include <string_view>

#include "core/io/descriptor.hpp"
#include "core/io/layout.hpp"

namespace voxseg::io {

/// `head` is the start of a file's contents.
bool is_meta_image(std::string_view head);

/// For a worker process: a malformed header may crash ITK's MetaIO.
Layout parse_meta_image(const Path& path);

/// All that comes before the voxels in a .mha, which follow as `packed_bytes` of zlib.
std::string meta_image_header(const Geometry& geometry, VoxelType type, std::size_t volumes,
                              std::size_t packed_bytes);

}  // namespace voxseg::io
