#pragma once

#include <string>
#include <vector>

namespace voxseg::io {

/// The names that a pattern such as "slice%03d.raw" gives for first, first + step, ... up to last.
std::vector<std::string> numbered_files(const std::string& pattern, long first, long last,
                                        long step);

}  // namespace voxseg::io
