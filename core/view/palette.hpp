#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "core/base/grid.hpp"

namespace voxseg::view {

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

/// For labels from 1. The first seven stay apart for the colour-blind.
Colour colour_of(int label);

/// Such as "#0072b2".
std::string hex_of(Colour colour);

/// By the file's suffix: .ctbl for 3D Slicer, .tsv for BIDS, and any other for ITK-SNAP. Names may
/// be empty.
std::string colour_table(const std::map<int, std::string>& names,
                         const std::filesystem::path& file);

/// For a file that ends in .seg.nrrd, the lines of its header that give 3D Slicer the names and the
/// colours. Otherwise "".
std::string segment_fields(const std::map<int, std::string>& names, const Extent& extent,
                           const std::filesystem::path& file);

}  // namespace voxseg::view
