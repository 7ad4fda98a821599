#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace voxseg {

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;

/// Such as "#0072b2".
std::string hex_of(Colour colour);

/// From such a text, in either case and with or without its #.
std::optional<Colour> parse_colour(std::string_view text);

}  // namespace voxseg
