// The table that --list names.
#include <algorithm>
#include <regex>
#include <set>

#include "core/base/error.hpp"
#include "core/io/number_text.hpp"
#include "core/io/table_read.hpp"
#include "core/io/text_file.hpp"
#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {
namespace {

enum class Column { other, name, channels, mask, priors, ignore };

Column column_of(const std::string& heading) {
  const auto is = [&](const char* pattern) {
    return heading.size() < 40 && std::regex_match(heading, std::regex(pattern, std::regex::icase));
  };
  if (is("#? ?name")) return Column::name;
  if (is("#? ?(channel|input|image|file|path)s?[ _-]?[0-9]*")) return Column::channels;
  if (is("mask")) return Column::mask;
  if (is("ignore")) return Column::ignore;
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
      return std::ranges::any_of(
          row.cells, [](const std::string& cell) { return column_of(cell) == Column::channels; });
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
    throw input_error(
        "no column is headed 'channels'",
        "Head the columns name, channels, mask, priors and ignore; only channels is needed");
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

struct Heading {
  Column column;
  /// Of the cell in a row.
  std::size_t place;
};

/// Numbered ones come in the order of their numbers, wherever they stand.
std::vector<Heading> headings_of(const std::vector<std::string>& texts, spdlog::logger& log) {
  std::vector<Heading> headings;
  for (const std::string& text : texts) {
    headings.push_back({column_of(text), headings.size()});
    if (headings.back().column == Column::other && !text.empty())
      log.warn(
          "the list's column '{}' is ignored: it is not name, channels, mask, priors or ignore",
          text);
  }
  for (const Column single : {Column::name, Column::mask, Column::ignore}) {
    if (std::ranges::count_if(headings, [=](Heading own) { return own.column == single; }) > 1)
      throw input_error("two columns are headed 'name', 'mask' or 'ignore'", "Remove one");
  }
  std::ranges::stable_sort(headings, {}, [&](Heading own) {
    const std::string& text = texts[own.place];
    return io::parse_number(text.substr(text.find_last_not_of("0123456789") + 1)).value_or(0);
  });
  return headings;
}

Item item_of(const io::TableRow& row, const std::vector<Heading>& columns, const io::Path& folder) {
  if (row.cells.size() > columns.size()) {
    throw input_error(fmt::format("line {} has {} cells, and there are {} headings", row.line,
                                  row.cells.size(), columns.size()),
                      "Head every column, and put quotes round a cell that holds the separator");
  }
  Item item;
  std::set<Column> gaps;
  for (const auto [column, place] : columns) {
    const std::string cell = place < row.cells.size() ? row.cells[place] : "";
    if (cell.empty() || (cell == "n/a" && column != Column::name)) {
      gaps.insert(column);
      continue;
    }
    if (column != Column::other && gaps.contains(column)) {
      throw input_error(
          fmt::format("line {} skips a channel or a prior, so the next would take its place",
                      row.line),
          "Fill it in, or remove the line");
    }
    if (column == Column::name) item.name = cell;
    if (column == Column::channels) add_paths(cell, folder, item.inputs);
    if (column == Column::priors) add_paths(cell, folder, item.priors);
    if (column == Column::ignore) item.ignore = locate(cell, folder);
    if (column == Column::mask)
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
    const std::string text = io::read_text_file(path);
    const List list = list_of(text);
    if (as_utf8(text) != text)
      log.warn("the list is not UTF-8, so some of its letters are lost; save it as CSV UTF-8");
    const std::vector<Heading> columns = headings_of(list.headings, log);
    std::vector<Item> items;
    for (const io::TableRow& row : list.rows) {
      // Tables that were joined repeat their headings.
      if (row.cells != list.headings) items.push_back(item_of(row, columns, path.parent_path()));
    }
    if (items.empty()) throw input_error("it lists nothing", "Give it a row for each subject");
    return items;
  });
}

}  // namespace voxseg::run
