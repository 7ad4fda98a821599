// An atlas's file. docs/atlas.md has the format.
#pragma once

#include <string>
#include <string_view>

#include "core/base/atlas.hpp"
#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// `source` says what it was made from, for whoever reads the file.
std::string atlas_bytes(const Atlas& atlas, std::size_t maps, const std::string& source);

/// Throws an input error unless they are a whole, sound atlas.
Atlas parse_atlas(std::string_view bytes);

Atlas read_atlas(const Path& path);

}  // namespace voxseg::io
