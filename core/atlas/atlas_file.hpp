// The bytes of an atlas's file. docs/atlas.md has the format.
#pragma once

#include <string>
#include <string_view>

#include "core/atlas/description_json.hpp"

namespace voxseg {

/// Every atlas's file starts so, and none is longer than this.
constexpr std::string_view kAtlasStart = R"({"voxseg_atlas":)";
constexpr std::size_t kMostAtlasBytes = std::size_t{1} << 28;

/// See `header_line`.
std::string atlas_bytes(const Atlas& atlas, const std::string& checksum);

/// Reads the first line alone: see `parse_header_line`.
AtlasHeader parse_atlas_header(std::string_view bytes,
                               const std::function<AtlasDescription()>& format_1);

/// Reads the cells of the file that has this header. Throws an input error unless they are whole.
Atlas parse_atlas(std::string_view bytes, const AtlasHeader& header);

}  // namespace voxseg
