#include "core/io/text.hpp"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <charconv>
#include <regex>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"

namespace voxseg::io {
namespace {

std::string decoded(std::string bytes) {
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw std::system_error(errno, std::system_category(), "iconv");
  const std::unique_ptr<void, int (*)(iconv_t)> owner(converter, iconv_close);
  std::string text(bytes.size() + (is_wide ? bytes.size() / 2 : 0), '\0');
  char* from = bytes.data();
  char* into = text.data();
  std::size_t left = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &left, &into, &room);
  text.resize(text.size() - room);
  if (left > 0) {
    throw input_error(
        "line " + std::to_string(1 + std::ranges::count(text, '\n')) + " is not UTF-8 text",
        "Save it as UTF-8; a spreadsheet calls that CSV UTF-8");
  }
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  return text;
}

std::string trimmed(std::string_view text) {
  for (std::size_t before = 0; std::exchange(before, text.size()) != text.size();) {
    for (const std::string_view space : {" ", "\t", "\u00A0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return std::string(text);
}

/// What libcsv calls back. The last row is the open one.
struct TableRows {
  static void add_cell(void* bytes, std::size_t size, void* self) {
    TableRows& table = *static_cast<TableRows*>(self);
    const std::string_view cell(static_cast<char*>(bytes), size);
    table.rows.back().cells.push_back(trimmed(cell));
    table.line += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  }
  static void end_row(int ending, void* self) {
    TableRows& table = *static_cast<TableRows*>(self);
    std::vector<std::string>& cells = table.rows.back().cells;
    if (ending != '\n' || table.last_ending != '\r' || !cells.empty()) ++table.line;
    table.last_ending = ending;
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    if (!cells.empty()) table.rows.emplace_back();
    table.rows.back().line = table.line;
  }

  std::vector<TableRow> rows{{1, {}}};
  std::size_t line = 1;
  int last_ending = 0;
};

/// Whether a spreadsheet may take it for a formula, a number, a date or a truth value.
bool would_be_converted(const std::string& text) {
  const bool has_words = std::ranges::any_of(text, [](unsigned char c) {
    return c >= 0x80 || c == '_' || (std::isalpha(c) != 0 && std::tolower(c) != 'e');
  });
  if (text.find_first_of("=+-@#'\" ") == 0 ||
      (!has_words && text.find_first_of("0123456789") != std::string::npos))
    return true;
  static const std::regex dates_and_truths(
      "true|false|[0-9 :]+[ap]m|[0-9 "
      "./-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[0-9 ,./-]*",
      std::regex::icase);
  return text.size() < 40 && std::regex_match(text, dates_and_truths);
}

}  // namespace

std::string read_text_file(const Path& path, std::size_t most_bytes) {
  const bool is_packed = is_gzip(open_file(path)->read_text(3));
  if (is_packed) most_bytes = std::min(most_bytes, std::size_t{64} << 20);
  if (open_contents(path)->skip(most_bytes + 1) > most_bytes) {
    throw input_error(
        "it holds more than " + format_bytes(static_cast<double>(most_bytes)),
        is_packed ? "If it is the right file, unpack it" : "Check that it is the right file");
  }
  return decoded(open_contents(path)->read_text(most_bytes));
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

std::vector<TableRow> parse_table(std::string_view text, char separator) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, text.size() / 16 + 128);
  TableRows table;
  if (csv_parse(&parser, text.data(), text.size(), TableRows::add_cell, TableRows::end_row,
                &table) < text.size())
    throw std::bad_alloc();
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  if (csv_fini(&parser, TableRows::add_cell, TableRows::end_row, &table) != 0) {
    throw input_error("line " + std::to_string(table.line) + ": a quotation mark is never closed",
                      "Close it, or save the table anew");
  }
  table.rows.pop_back();
  return std::move(table.rows);
}

std::optional<HeadedTable> find_table(const std::string& text,
                                      std::initializer_list<HeadingTest> tests) {
  constexpr std::ptrdiff_t kMostTitleRows = 20;
  if (text.starts_with("PK\3\4") || text.find('\0') != std::string::npos)
    throw input_error("it is not text", "Save the table as CSV or TSV");
  std::optional<HeadedTable> best;
  std::optional<Error> fault;
  for (const char separator : {'\t', ',', ';'}) {
    std::vector<TableRow> rows;
    try {
      rows = parse_table(text, separator);
    } catch (const Error& error) {
      // Under the wrong separator, quotation marks need not pair up.
      fault = error;
    }
    const auto last = rows.begin() + std::min(std::ssize(rows), kMostTitleRows);
    auto heading = last;
    for (const HeadingTest& test : tests) {
      if (heading == last)
        heading =
            std::find_if(rows.begin(), last, [&](const auto& row) { return test(row.cells); });
    }
    if (heading != last && (!best || heading->cells.size() > best->headings.size()))
      best = {heading->cells, {heading + 1, rows.end()}};
  }
  if (!best && fault) throw Error(*fault);
  return best;
}

bool is_heading(const std::string& heading, const std::string& pattern) {
  // Matching takes stack for each character.
  return heading.size() < 40 && std::regex_match(heading, std::regex(pattern, std::regex::icase));
}

std::string text_cell(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  if (would_be_converted(text)) text.insert(0, "'");
  if (text.find_first_of("\",;") == std::string::npos) return text;
  // Quotes hold it together where commas or semicolons also part the cells.
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

}  // namespace voxseg::io
