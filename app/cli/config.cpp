#include "app/cli/config.hpp"

#include <fmt/core.h>

#include <set>

#include "app/cli/names.hpp"
#include "core/base/error.hpp"
#include "core/io/text_file.hpp"

namespace voxseg::app {
namespace {

using Words = std::vector<std::string>;

std::vector<CLI::ConfigItem> read_config(const std::string& path) {
  std::string contents = concerning(path, [&] { return io::read_text_file(path); });
  std::ranges::replace(contents, '\r', '\n');
  std::istringstream text(contents);
  std::stringstream plain;
  // CLI11 would keep a comment after a value as more values.
  for (std::string line; std::getline(text, line);) {
    const bool is_quoted = line.find_first_of("\"'") < line.find(" #");
    const std::size_t from = is_quoted ? line.find_last_of("\"'") : 0;
    plain << line.substr(0, std::min(line.find(" #", from), line.find("\t#", from))) << '\n';
  }
  try {
    return CLI::ConfigTOML().from_config(plain);
  } catch (const std::exception&) {
    throw Error(Fault::input, path, "it cannot be read as options",
                "Write each as a line such as 'beta = 0.3'");
  }
}

bool applies_to(const CLI::ConfigItem& item, const CLI::App& program, const CLI::App& command,
                const std::string& path) {
  if (item.name == "++" || item.name == "--") return false;  // A section's start and end.
  if (item.parents.empty()) return true;
  const std::string& section = item.parents.front();
  if (command_named(program, section) == nullptr) {
    throw Error(Fault::usage, path, "the section [" + section + "] is no command",
                "Name it after a command, or leave it out");
  }
  return section == command.get_name();
}

}  // namespace

std::string Configured::source_of(const std::string& complaint) const {
  std::istringstream text(complaint);
  for (std::string word; text >> word;) {
    if (std::ranges::count(options, word.substr(0, word.find(':'))) > 0) return file;
  }
  return "";
}

Configured with_config(const CLI::App& program, Words words) {
  const CLI::App* command = words.empty() ? nullptr : command_named(program, words.front());
  if (command == nullptr) return {words};
  const auto end = std::ranges::find(words, "--");
  std::set<const CLI::Option*> given;
  std::string path;
  for (auto word = words.begin(); word != end; ++word) {
    if (!name_in(*word).empty()) given.insert(command->get_option_no_throw(name_in(*word)));
    if (*word == "--config" && word + 1 != end) path = word[1];
    if (word->starts_with("--config=")) path = word->substr(word->find('=') + 1);
  }
  if (path.empty()) return {words};

  Words more;
  Words taken;
  // Sections come last, and override what stands above them.
  std::vector<CLI::ConfigItem> items = read_config(path);
  std::ranges::reverse(items);
  for (CLI::ConfigItem& item : items) {
    if (!applies_to(item, program, *command, path)) continue;
    std::ranges::replace(item.name, '_', '-');
    item.name.erase(0, item.name.find_first_not_of('-'));
    const std::string name = (item.name.size() == 1 ? "-" : "--") + item.name;
    const CLI::Option* option = command->get_option_no_throw(name);
    if (option == nullptr)
      throw Error(Fault::usage, path, unknown_option(*command, name), "Correct it");
    if (!given.insert(option).second) continue;
    taken.push_back(option->get_name());
    const bool is_truth = item.inputs == Words{"true"} || item.inputs == Words{"false"};
    if (is_truth && option->get_expected_min() > 0)
      throw Error(Fault::usage, path, item.name + " takes a value, not true or false",
                  "Give it one");
    // A name with spaces is one value, unless the option takes several.
    if (option->get_expected_max() == 1 && item.inputs.size() > 1)
      item.inputs = {CLI::detail::join(item.inputs, " ")};
    for (const std::string& value : item.inputs) {
      if (value.empty())
        throw Error(Fault::usage, path, item.name + " has no value", "Give it one");
      more.push_back(fmt::format("{}{}{}", name, name.size() > 2 ? "=" : "", value));
    }
  }
  words.insert(end, more.begin(), more.end());
  return {words, path, taken};
}

}  // namespace voxseg::app
