// The table that --list names.
#include <algorithm>
#include <regex>

#include "app/batch/item.hpp"
#include "core/error.hpp"
#include "core/io/table_read.hpp"
#include "core/io/text_file.hpp"

namespace voxseg::app {
namespace {

enum class Column { other, name, channels, mask, priors };

Column column_of(const std::string& heading) {
  const auto is = [&](const char* pattern) {
    return heading.size() < 40 && std::regex_match(heading, std::regex(pattern, std::regex::icase));
  };
  if (is("#? ?name")) return Column::name;
  if (is("#? ?(channel|input|image|file|path)s?[ _-]?[0-9]*")) return Column::channels;
  if (is("mask")) return Column::mask;
  return is("priors?[ _-]?[0-9]*") ? Column::priors : Column::other;
}

struct List {
  std::vector<std::string> headings;
  std::vector<io::TableRow> rows;
};

/// The separator is the one that gives the widest heading row. Titles may stand above that.
std::optional<List> find_table(const std::string& text) {
  constexpr std::ptrdiff_t kMostTitleRows = 20;
  std::optional<List> best;
  for (const char separator : {'\t', ',', ';'}) {
    const std::vector<io::TableRow> rows = io::parse_table(text, separator);
    const auto last = rows.begin() + std::min(std::ssize(rows), kMostTitleRows);
    const auto heading = std::find_if(rows.begin(), last, [](const io::TableRow& row) {
      return std::ranges::count(row.cells, Column::channels, column_of) > 0;
    });
    if (heading != last && (!best || heading->cells.size() > best->headings.size()))
      best = {heading->cells, {heading + 1, rows.end()}};
  }
  return best;
}

/// A list without headings is a path on each line.
List list_of(const std::string& text) {
  if (text.starts_with("PK\3\4") || text.find('\0') != std::string::npos)
    throw input_error("it is not text", "Save the table as CSV or TSV");
  if (std::optional<List> table = find_table(text)) return std::move(*table);
  List plain{{"channels"}, io::parse_table(text, '\t')};
  const auto is_table = [](const io::TableRow& row) {
    return row.cells.size() > 1 || row.cells.front().find_first_of(",;") != std::string::npos;
  };
  if (!plain.rows.empty() && std::ranges::all_of(plain.rows, is_table)) {
    throw input_error("no column is headed 'channels'",
                      "Head the columns name, channels, mask and priors; only channels is needed");
  }
  return plain;
}

io::Path locate(const std::string& name, const io::Path& folder) {
  std::error_code ignored;
  const bool is_only_here = !exists(folder / name, ignored) && exists(io::Path(name), ignored);
  return is_only_here ? io::Path(name) : folder / name;
}

/// A cell that is no file's name may hold several.
void add_paths(const std::string& cell, const io::Path& folder, std::vector<io::Path>& paths) {
  if (std::error_code ignored; exists(locate(cell, folder), ignored)) {
    paths.push_back(locate(cell, folder));
    return;
  }
  const std::size_t at = cell.find_first_of(";|,\n");
  for (const io::TableRow& row : io::parse_table(cell, at == std::string::npos ? ';' : cell[at])) {
    for (const std::string& name : row.cells) {
      if (!name.empty()) paths.push_back(locate(name, folder));
    }
  }
}

Item item_of(const io::TableRow& row, const std::vector<Column>& columns, const io::Path& folder) {
  if (row.cells.size() > columns.size()) {
    throw input_error(fmt::format("line {} has {} cells, and there are {} headings", row.line,
                                  row.cells.size(), columns.size()),
                      "Head every column, and put quotes round a cell that holds the separator");
  }
  Item item;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string& cell = row.cells[i];
    if (cell.empty() || (cell == "n/a" && columns[i] != Column::name)) continue;
    if (columns[i] == Column::name) item.name = cell;
    if (columns[i] == Column::channels) add_paths(cell, folder, item.inputs);
    if (columns[i] == Column::priors) add_paths(cell, folder, item.priors);
    if (columns[i] == Column::mask)
      item.mask = cell == kNonzeroMask || cell == kNoMask ? io::Path(cell) : locate(cell, folder);
  }
  if (item.inputs.empty()) {
    throw input_error(fmt::format("line {} names no file under 'channels'", row.line),
                      "Fill it in, or remove the line");
  }
  return item;
}

}  // namespace

std::vector<Item> read_list(const io::Path& path, spdlog::logger& log) {
  return concerning(path, [&] {
    const List list = list_of(io::read_text_file(path));
    std::vector<Column> columns;
    for (const std::string& heading : list.headings) {
      columns.push_back(column_of(heading));
      if (columns.back() == Column::other && !heading.empty())
        log.warn("the list's column '{}' is ignored: it is not name, channels, mask or priors",
                 heading);
    }
    if (std::ranges::count(columns, Column::name) > 1 ||
        std::ranges::count(columns, Column::mask) > 1)
      throw input_error("two columns are headed 'name', or 'mask'", "Remove one");
    std::vector<Item> items;
    for (const io::TableRow& row : list.rows) {
      // Tables that were joined repeat their headings.
      if (row.cells != list.headings) items.push_back(item_of(row, columns, path.parent_path()));
    }
    if (items.empty()) throw input_error("it lists nothing", "Give it a row for each subject");
    return items;
  });
}

}  // namespace voxseg::app
