#pragma once

#include <string>

namespace voxseg {

/// Only ASCII letters change, so UTF-8 stays whole.
inline std::string lower_case(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return text;
}

}  // namespace voxseg
