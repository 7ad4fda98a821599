#pragma once

#include <string>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// A file of text, without its byte-order mark. UTF-16, as Windows saves it, becomes UTF-8.
std::string read_text_file(const Path& path);

}  // namespace voxseg::io
