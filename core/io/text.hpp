// Text, tables and numbers, as people and spreadsheets save them.
#pragma once

#include <functional>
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

struct HeadedTable {
  std::vector<std::string> headings;
  std::vector<TableRow> rows;
};

/// Whether a row has the headings that a table needs.
using HeadingTest = std::function<bool(const std::vector<std::string>&)>;

/// The headings are the first row that passes the first test or, if none does, the next test.
/// Titles may stand above them, and the separator is the one that makes them widest.
std::optional<HeadedTable> find_table(const std::string& text,
                                      std::initializer_list<HeadingTest> tests);

/// Whether the whole of a heading matches the regular expression, in any case.
bool is_heading(const std::string& heading, const std::string& pattern);

/// A cell of a TSV table that stays text in a spreadsheet.
std::string text_cell(std::string text);

}  // namespace voxseg::io
