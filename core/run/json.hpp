#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/base/affine.hpp"

namespace voxseg::run {

using Json = nlohmann::ordered_json;

/// NaN becomes null, and bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

/// Null if it is not JSON, or nested so deep that copying it would overflow the stack.
inline Json parse_or_null(const std::string& text) {
  int depth = 0;
  for (const char c : text) {
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') depth = std::max(depth - 1, 0);
    if (depth > 1000) return {};
  }
  Json json = Json::parse(text, nullptr, false);
  return json.is_discarded() ? Json() : json;
}

inline std::string as_utf8(const std::string& bytes) {
  return Json::parse(to_text(bytes));
}

/// The rows of its 4 x 4 matrix.
inline Json json_of(const Affine& affine) {
  Json rows = Json::array();
  for (std::size_t i = 0; i < 3; ++i) {
    const Vector3& row = affine.rows[i];
    rows.push_back({row[0], row[1], row[2], affine.translation[i]});
  }
  rows.push_back({0.0, 0.0, 0.0, 1.0});
  return rows;
}

/// `affine` takes a voxel's index to RAS millimetres.
inline Json json_of(const Grid& grid) {
  return {{"size", grid.extent.axes()},
          {"spacing_mm", grid.spacing()},
          {"affine", json_of(Affine::of(grid))}};
}

}  // namespace voxseg::run
