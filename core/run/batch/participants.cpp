#include "core/run/batch/participants.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/error.hpp"
#include "core/base/lower_case.hpp"
#include "core/io/text.hpp"
#include "core/run/batch/bids_dataset.hpp"
#include "core/run/tables.hpp"

namespace voxseg::run {
namespace {

bool is_participant(const std::string& heading) {
  return io::is_heading(heading, "#? ?participant[ _.-]?id");
}

bool is_subject(const std::string& heading) {
  return io::is_heading(heading, "participant|(sub|subj|subject)([ _.-]?id)?");
}

/// Beside one of the others, this is a running number or another key.
bool is_id(const std::string& heading) {
  return io::is_heading(heading, "id");
}

template <bool (*Is)(const std::string&)>
bool has_heading(const std::vector<std::string>& headings) {
  return std::ranges::any_of(headings, Is);
}

/// Without "sub-" or "ses-", in any case, and without the apostrophe that keeps zeros in a sheet.
std::string label_in(std::string cell, const std::string& key) {
  if (cell.starts_with('\'')) cell.erase(0, 1);
  const std::string start = lower_case(cell.substr(0, key.size() + 1));
  return start == key + "-" || start == key + "_" ? cell.substr(start.size()) : cell;
}

/// What is left of a label once a spreadsheet has made a number of it, or a typist has dropped its
/// capitals or its hyphen.
std::string loosely(const std::string& given) {
  std::string label = lower_case(given);
  if (label.starts_with("sub")) label.erase(0, 3);
  if (label.ends_with(".0")) label.resize(label.size() - 2);
  return label.erase(0, label.find_first_not_of('0'));
}

bool is_missing(const std::string& cell) {
  const std::string word = lower_case(cell);
  return word.empty() || word == "n/a" || word == "#n/a" || cell == "NA" || cell == "NaN";
}

/// A code such as 007 is none, as it would lose its zeros.
bool is_plain_number(const std::string& cell) {
  const bool is_padded = cell.size() > 1 && cell[0] == '0' && cell[1] != '.';
  return !is_padded && !cell.starts_with('+') &&
         std::isfinite(io::parse_number(cell).value_or(NAN));
}

std::string with_point(std::string cell) {
  constexpr std::string_view kTypesetMinus = "\u2212";
  if (cell.starts_with(kTypesetMinus)) cell.replace(0, kTypesetMinus.size(), "-");
  std::ranges::replace(cell, ',', '.');
  return cell;
}

/// Whether it has that mark with three digits behind it, and something other than 0 before.
bool may_part_thousands(const std::string& cell, char mark) {
  const std::size_t at = cell.find(mark);
  return at != std::string::npos && cell.size() - at == 4 && cell.find_first_of("123456789") < at;
}

/// Numbers stay numbers, with decimal points. A mark that may part thousands is a decimal one only
/// if the column shows that, and otherwise its cell stays text.
void make_cells(std::vector<std::string>& column) {
  const auto is_number = [](const std::string& cell) { return is_plain_number(with_point(cell)); };
  const auto has_decimal_comma = [&](const std::string& cell) {
    return is_number(cell) && cell.find(',') != std::string::npos && !may_part_thousands(cell, ',');
  };
  const bool has_commas = std::ranges::any_of(column, has_decimal_comma) &&
                          2 * std::ranges::count_if(column, is_number) >=
                              std::ssize(column) - std::ranges::count_if(column, is_missing);
  for (std::string& cell : column) {
    const bool is_sure =
        has_commas ? !may_part_thousands(cell, '.') : cell.find(',') == std::string::npos;
    if (is_missing(cell)) {
      cell = "n/a";
    } else {
      cell = is_sure && is_number(cell) ? with_point(cell) : io::text_cell(cell);
    }
  }
}

io::HeadedTable participants_table(const std::string& text) {
  std::optional<io::HeadedTable> table = io::find_table(
      text, {has_heading<is_participant>, has_heading<is_subject>, has_heading<is_id>});
  if (!table)
    throw input_error("no column is headed 'participant_id'",
                      "Head the subjects' so, and put tabs between the columns");
  // Tables that were joined repeat their headings.
  std::erase_if(table->rows, [&](const io::TableRow& row) { return row.cells == table->headings; });
  for (const io::TableRow& row : table->rows) {
    if (row.cells.size() <= table->headings.size()) continue;
    throw input_error(fmt::format("line {} has {} cells, and there are {} headings", row.line,
                                  row.cells.size(), table->headings.size()),
                      "Head every column, and put quotes round a cell that holds the separator");
  }
  // Every cell is made, so a few bytes of text must not stand for very many.
  constexpr std::size_t kMostCells = 50'000'000;
  if (table->rows.size() * table->headings.size() > kMostCells)
    throw input_error(fmt::format("it has more than {} cells", kMostCells),
                      "Leave out some columns");
  return std::move(*table);
}

}  // namespace

Participants::Participants(const std::string& text) {
  const auto [headings, rows] = participants_table(text);
  const auto column_at = [&all = rows](std::size_t place) {
    std::vector<std::string> column;
    column.reserve(all.size());
    for (const io::TableRow& row : all)
      column.push_back(place < row.cells.size() ? row.cells[place] : "");
    return column;
  };
  const auto place_of = [&all = headings](const auto& is) {
    return static_cast<std::size_t>(std::ranges::find_if(all, is) - all.begin());
  };
  const std::size_t subject =
      place_of(has_heading<is_participant>(headings)
                   ? is_participant
                   : (has_heading<is_subject>(headings) ? is_subject : is_id));
  const std::size_t session =
      place_of([](const std::string& own) { return io::is_heading(own, "session[ _.-]?id"); });
  std::vector<Row> made;
  for (const std::string& cell : column_at(session))
    made.push_back({is_missing(cell) ? "" : loosely(label_in(cell, "ses")), {}});
  for (std::size_t place = 0; place < headings.size(); ++place) {
    if (place == subject || place == session || headings[place].empty()) continue;
    headings_.push_back(headings[place]);
    std::vector<std::string> column = column_at(place);
    make_cells(column);
    for (std::size_t i = 0; i < made.size(); ++i) made[i].cells.push_back(std::move(column[i]));
  }
  for (std::size_t i = 0; const std::string& cell : column_at(subject)) {
    Row& row = made[i++];
    if (!is_missing(cell)) rows_[label_in(cell, "sub")].push_back(std::move(row));
  }
}

Participants::Participants(const io::Path& dataset, spdlog::logger& log) {
  const io::Path path = dataset / "participants.tsv";
  if (std::error_code ignored; !exists(symlink_status(path, ignored))) return;
  try {
    *this = concerning(path, [&] { return Participants(io::read_text_file(path)); });
    match_folders(dataset, log);
  } catch (const Error& error) {
    log.warn("{} Until then, subjects.tsv lacks its columns.", error.what());
  }
}

void Participants::match_folders(const io::Path& dataset, spdlog::logger& log) {
  std::set<std::string> labels;
  std::map<std::string, std::vector<std::string>> alike;
  for (const io::Path& folder : entries_of(dataset, "sub-")) {
    if (std::error_code ignored; is_regular_file(folder, ignored)) continue;
    const std::string label = label_in(folder.filename(), "sub");
    labels.insert(label);
    alike[loosely(label)].push_back(label);
  }
  std::map<std::string, std::vector<Row>> matched;
  for (auto& [label, rows] : rows_) {
    const std::vector<std::string>& folders = alike[loosely(label)];
    const bool is_misspelt =
        !labels.contains(label) && folders.size() == 1 && !rows_.contains(folders.front());
    if (!is_misspelt && !labels.contains(label)) absent_.push_back("sub-" + label);
    std::ranges::copy(rows, std::back_inserter(matched[is_misspelt ? folders.front() : label]));
  }
  rows_ = std::move(matched);
  const auto warn = [&](const auto& is, std::string_view what) {
    if (const auto first = std::ranges::find_if(labels, is); first != labels.end())
      log.warn("participants.tsv has {} for {} of the subjects, such as sub-{}", what,
               std::ranges::count_if(labels, is), *first);
  };
  warn([&](const std::string& label) { return !rows_.contains(label); }, "no row");
  warn(
      [&](const std::string& label) {
        const auto own = rows_.find(label);
        if (own == rows_.end()) return false;
        std::map<std::string, const Row*> firsts;
        return std::ranges::any_of(own->second, [&](const Row& row) {
          return firsts.emplace(row.session, &row).first->second->cells != row.cells;
        });
      },
      "rows that contradict each other, whose cells become n/a,");
}

std::vector<std::string> Participants::cells_of(const std::string& subject,
                                                const std::string& session) const {
  std::vector<std::string> cells(headings_.size(), "n/a");
  const auto own = rows_.find(subject);
  if (own == rows_.end()) return cells;
  // Without a row for the session, what all the subject's rows agree on still holds.
  const bool has_session = std::ranges::count(own->second, loosely(session), &Row::session) > 0;
  bool is_first = true;
  for (const Row& row : own->second) {
    if (has_session && row.session != loosely(session)) continue;
    if (std::exchange(is_first, false)) cells = row.cells;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] != row.cells[i]) cells[i] = "n/a";
    }
  }
  return cells;
}

}  // namespace voxseg::run
