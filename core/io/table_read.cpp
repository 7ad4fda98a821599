#include "core/io/table_read.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace voxseg::io {
namespace {

/// Takes a quoted part, whose opening quote has been taken, off the front of `text`.
std::string take_quoted(std::string_view& text, std::size_t line) {
  std::string cell;
  while (true) {
    const std::size_t end = text.find('"');
    if (end == std::string_view::npos) {
      throw input_error("line " + std::to_string(line) + ": a quotation mark is never closed",
                        "Close it, or save the table anew");
    }
    cell += text.substr(0, end);
    text.remove_prefix(end + 1);
    if (!text.starts_with('"')) return cell;
    cell += '"';
    text.remove_prefix(1);
  }
}

}  // namespace

std::string trimmed(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\xC2\xA0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

std::vector<TableRow> parse_table(std::string_view text, char separator) {
  std::vector<TableRow> rows;
  for (std::size_t line = 1; !text.empty(); ++line) {
    TableRow row{line, {""}};
    while (!text.empty()) {
      const char next = text.front();
      text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
      if (next == '\n' || next == '\r') break;
      if (next == separator) {
        row.cells.emplace_back();
      } else if (next == '"' && trimmed(row.cells.back()).empty()) {
        row.cells.back() = take_quoted(text, line);
        line += static_cast<std::size_t>(std::ranges::count(row.cells.back(), '\n'));
      } else {
        row.cells.back() += next;
      }
    }
    std::ranges::transform(row.cells, row.cells.begin(), trimmed);
    while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace voxseg::io
