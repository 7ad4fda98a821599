// What a picture's palette stands for. It has three bytes for each index.
#pragma once

#include <string_view>

namespace voxseg::io {

inline bool is_grey_palette(std::string_view palette) {
  for (std::size_t i = 0; i < palette.size(); ++i) {
    if (palette[i] != palette[i - i % 3]) return false;
  }
  return true;
}

/// A ramp of colour, such as a microscope's green, only shows the values that the indices are.
inline bool is_tint(std::string_view palette) {
  constexpr std::size_t kFewestBytes = std::size_t{3} * 16;
  for (std::size_t i = 3; i < palette.size(); ++i) {
    if (static_cast<unsigned char>(palette[i]) < static_cast<unsigned char>(palette[i - 3]))
      return false;
  }
  return palette.size() >= kFewestBytes && !is_grey_palette(palette);
}

}  // namespace voxseg::io
