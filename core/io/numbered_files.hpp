#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// The names that a pattern such as "slice%03d.raw" gives for first, first + step, ... up to last.
std::vector<std::string> numbered_files(const std::string& pattern, long first, long last,
                                        long step);

/// Nothing unless its name has a %d, or the like of %02d.
std::optional<Path> with_number(const Path& pattern, std::size_t number);

/// `name` itself, unless it is no file but a pattern with one %d: then those from 1 on that exist.
std::vector<Path> files_matching(const Path& name);

/// The path with each number in its name as one '#'. A UUID or a hash counts as a number.
Path pattern_of(const Path& path);

/// Whether the first number in which their names differ follows a word such as "ch".
bool differ_as_channels(const Path& a, const Path& b);

/// Each run of digits in its name.
std::vector<std::uint64_t> numbers_in(const Path& path);

}  // namespace voxseg::io
