// Text, tables and numbers, as people and spreadsheets save them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// As UTF-8, without a byte-order mark. A longer file is an input error, as is gzip that holds more
/// than 64 MiB.
std::string read_text_file(const Path& path, std::size_t most_bytes = std::size_t{64} << 20);

/// The number that is the whole of `text`, in any locale.
std::optional<double> parse_number(std::string_view text);

struct TableRow {
  /// Where it starts, from 1.
  std::size_t line;
  /// Without the spaces around them, and without empty ones at the end.
  std::vector<std::string> cells;
};

/// Cells may be quoted, as in RFC 4180. Empty rows are left out.
std::vector<TableRow> parse_table(std::string_view text, char separator);

}  // namespace voxseg::io
