#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace voxseg::io {

/// The names that a pattern such as "slice%03d.raw" gives for first, first + step, ... up to last.
std::vector<std::string> numbered_files(const std::string& pattern, long first, long last,
                                        long step);

/// `name` itself, unless it is no file but a pattern with one %d: then those from 1 on that exist.
std::vector<std::filesystem::path> files_matching(const std::filesystem::path& name);

}  // namespace voxseg::io
