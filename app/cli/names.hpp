// The commands and options that words name, and hints for the words that name none.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace voxseg::app {

/// Null if there is none.
const CLI::App* command_named(const CLI::App& program, const std::string& name);

/// The option that a word names, or "".
std::string name_in(const std::string& word);

/// That the command lacks the option, and the nearest that it has.
std::string unknown_option(const CLI::App& command, const std::string& name);

/// "" unless a word is no command or option of the program. Else that, and the nearest that is one.
std::string explain_unknown(const CLI::App& program, const std::vector<std::string>& words);

}  // namespace voxseg::app
