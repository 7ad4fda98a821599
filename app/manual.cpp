#include "app/manual.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/io/text.hpp"

namespace voxseg::app {
namespace {

/// The option, its default, its range and its meaning.
using Cells = std::array<std::string, 4>;

Cells cells_of(const Option& option) {
  const Option::Details& details = option.details;
  std::string usage = details.letter.empty() ? "" : fmt::format("-{}, ", details.letter);
  usage += option.spelling();
  if (details.is_negatable) usage += ", --no-" + option.name;
  if (option.field.arity != run::Arity::flag) usage += ' ';
  for (const char c : option.field.placeholder) usage += c == '|' ? "\\|" : std::string(1, c);
  if (option.field.arity == run::Arity::several) usage += "...";
  return {"`" + usage + "`",
          details.usual.empty() ? option.field.initial : std::string(details.usual),
          option.field.range,
          details.note.empty() ? option.help : fmt::format("{}. {}", option.help, details.note)};
}

/// Without the columns that would be empty.
std::string table_of(const run::Group& group, const std::vector<Cells>& rows) {
  const auto line = [&](const Cells& cells) {
    std::string text = "|";
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (std::ranges::any_of(rows, [i](const Cells& row) { return !row[i].empty(); }))
        text += cells[i].empty() ? " |" : " " + cells[i] + " |";
    }
    return text + "\n";
  };
  const std::string title = group.page.empty() ? std::string(group.title)
                                               : fmt::format("[{}]({})", group.title, group.page);
  std::string table =
      line({title, "default", "range", "meaning"}) + line({"---", "---", "---", "---"});
  for (const Cells& row : rows) table += line(row);
  return table + "\n";
}

/// One for each group, without the rows that are `known`.
std::string tables_of(const run::Options& options, const std::set<Cells>& known) {
  std::string tables;
  std::vector<Cells> rows;
  for (auto option = options.begin(); option != options.end(); ++option) {
    const Cells cells = cells_of(*option);
    if (!option->details.is_positional && !option->details.is_hidden && !known.contains(cells))
      rows.push_back(cells);
    const bool ends_group =
        option + 1 == options.end() || option[1].group.title != option->group.title;
    if (ends_group && !rows.empty()) tables += table_of(option->group, std::exchange(rows, {}));
  }
  return tables;
}

void fill_in(std::string& page, const std::string& name, const std::string& tables) {
  const std::string marker = "<!-- options of " + name + " -->\n";
  const std::size_t start = page.find(marker);
  const std::size_t end = page.find("<!-- end -->", start);
  if (end == std::string::npos) {
    throw input_error("it has no place for the options of " + name,
                      "Add the lines '<!-- options of " + name + " -->' and '<!-- end -->'");
  }
  page.replace(start, end - start, marker + "\n" + tables);
}

}  // namespace

Action manual_update(const io::Path& page, const run::Options& general,
                     const std::vector<Command>& commands) {
  std::string text;
  concerning(page, [&] {
    text = io::read_text_file(page);
    fill_in(text, "every command", tables_of(general, {}));
    std::set<Cells> of_segment;
    for (const Command& command : commands) {
      // The manual says that these take the options of segment.
      const bool inherits = command.name == "classify" || command.name == "batch";
      fill_in(text, command.name,
              tables_of(command.options, inherits ? of_segment : std::set<Cells>()));
      if (command.name != "segment") continue;
      for (const Option& option : command.options) of_segment.insert(cells_of(option));
    }
  });
  return [page, text](run::Context& context, Console&) {
    context.outputs.write(page, text, io::PendingOutputs::Guard::none);
    context.outputs.commit();
    return 0;
  };
}

}  // namespace voxseg::app
