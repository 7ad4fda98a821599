#include "app/cli/command_line.hpp"

#include "app/cli/config.hpp"
#include "app/cli/names.hpp"
#include "app/cli/rows.hpp"
#include "app/manual.hpp"
#include "core/base/error.hpp"
#include "core/run/options/table.hpp"

namespace voxseg::app {
namespace {

run::Options general_options(General& general) {
  run::Options rows{run::threads_option(general.threads),
                    {"config",
                     run::path_field(general.config),
                     Effect::none,
                     "Options from a file of lines such as 'beta = 0.3'",
                     {.note = "The command line overrides it"}},
                    {"quiet",
                     run::flag_field(general.is_quiet),
                     Effect::none,
                     "Log only errors",
                     {.letter = "q"}},
                    {"verbose",
                     run::flag_field(general.is_verbose),
                     Effect::none,
                     "Log details too",
                     {.letter = "v"}}};
  run::Options table;
  add_group(table, {"General"}, std::move(rows));
  return table;
}

CLI::Option* add_version(CLI::App& app) {
  return app.set_version_flag("--version", "voxseg " VOXSEG_VERSION, "Print the version");
}

void add_command(CLI::App& program, const Command& command, const run::Options& general) {
  CLI::App& app = *program.add_subcommand(command.name, command.purpose);
  std::string footer = "Examples:";
  for (const std::string& example : command.examples)
    footer += fmt::format("\n  voxseg {} {}", command.name, example);
  app.footer(footer);
  add_rows(app, command.options);
  add_rows(app, general);
  add_version(app)->group("General");
}

std::vector<std::string> words_of(int argc, char** argv) {
  std::vector<std::string> words(argv + 1, argv + argc);
  // People also put these before the command.
  const auto first = std::ranges::find_if(words, [](const std::string& word) {
    return word != "-q" && word != "--quiet" && word != "-v" && word != "--verbose";
  });
  if (first != words.end()) std::rotate(words.begin(), first, first + 1);
  return words;
}

void parse_words(CLI::App& program, const std::vector<std::string>& words) {
  try {
    program.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const std::out_of_range&) {
    // CLI11 lets this through from the value of a --no- flag.
    throw CLI::ValidationError("a flag is true or false, not a long number");
  }
}

}  // namespace

std::optional<Invocation> parse_command_line(int argc, char** argv) {
  const std::vector<Command> commands{segment_command(), classify_command(), batch_command(),
                                      compare_command(), info_command(),     devices_command(),
                                      phantom_command(), atlas_command()};
  General general;
  const run::Options for_all = general_options(general);
  const std::vector<std::string> words = words_of(argc, argv);
  // For developers, so it is not in the help.
  if (words.size() == 2 && words[0] == "--update-manual")
    return Invocation{general, manual_update(words[1], for_all, commands)};

  CLI::App program("Segments medical volumes by their intensities, on a GPU or a CPU.", "voxseg");
  add_version(program);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(38);
  for (const Command& command : commands) add_command(program, command, for_all);
  program.footer("Start with: voxseg segment scan.nii.gz -o labels.nii.gz --preview labels.png");

  const Configured configured = with_config(program, words);
  const auto wrong_usage = [&](const std::string& complaint) {
    const auto chosen = program.get_subcommands();
    const std::string unknown = explain_unknown(program, words);
    return Error(
        Fault::usage, unknown.empty() ? configured.source_of(complaint) : "",
        unknown.empty() ? complaint : unknown,
        fmt::format("See 'voxseg {}--help'", chosen.empty() ? "" : chosen[0]->get_name() + " "));
  };
  try {
    parse_words(program, configured.words);
    if (program.get_subcommands().empty()) throw CLI::RequiredError("a command");
    const CLI::App& chosen = *program.get_subcommands().front();
    const Command& command = *std::ranges::find(commands, chosen.get_name(), &Command::name);
    set_options(command.options, given_to(chosen, command.options));
    set_options(for_all, given_to(chosen, for_all));
    return Invocation{general, command.action, command.name};
  } catch (const CLI::Success& request) {
    program.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw wrong_usage(error.what());
  } catch (const Error& error) {
    if (error.fault() != Fault::usage) throw;
    throw wrong_usage(error.what());
  }
}

}  // namespace voxseg::app
