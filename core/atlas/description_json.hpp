// An atlas's description, as the first line of its file has it. docs/atlas.md has the keys.
#pragma once

#include <string>
#include <string_view>

#include "core/atlas/atlas.hpp"

namespace voxseg {

/// The limits of an atlas's lattice. A cell's size is in its own unit.
constexpr double kCoarsestAtlasCell = 4;
constexpr std::size_t kMostAtlasSide = 10'000;
constexpr std::size_t kMostAtlasCells = std::size_t{1} << 25;
constexpr std::size_t kMostAtlasEntries = std::size_t{1} << 27;

struct AtlasHeader {
  /// It has no cells.
  Atlas shape;
  std::size_t entries;
  /// For each label index that the file's entries may hold, the index in the table.
  std::vector<std::uint16_t> labels;
};

/// `checksum` is the text that stands for the file's seal.
std::string header_line(const Atlas& atlas, const std::string& checksum);

/// Format 1 has only its labels' numbers, and gets the rest from `format_1()`. Throws an input
/// error unless all is sound.
AtlasHeader parse_header_line(std::string_view line,
                              const std::function<AtlasDescription()>& format_1);

}  // namespace voxseg
