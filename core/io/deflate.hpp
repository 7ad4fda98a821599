#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/byte_source.hpp"

namespace voxseg::io {

/// One stream of all the parts, made for speed rather than size.
std::string deflate(std::vector<std::string_view> parts, Wrapper wrapper);

}  // namespace voxseg::io
