#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace voxseg::io {

/// The number that is the whole of `text`, in any locale.
inline std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace voxseg::io
