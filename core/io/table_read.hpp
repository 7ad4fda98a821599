// Tables as spreadsheets save them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace voxseg::io {

struct TableRow {
  /// Where it starts, from 1.
  std::size_t line;
  /// Without the spaces around them, and without empty ones at the end.
  std::vector<std::string> cells;
};

/// Cells may be quoted, as in RFC 4180. Empty rows are left out.
std::vector<TableRow> parse_table(std::string_view text, char separator);

/// Without spaces, tabs and no-break spaces at either end.
std::string trimmed(std::string_view text);

}  // namespace voxseg::io
