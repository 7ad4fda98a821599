// Options from a file.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace voxseg::app {

/// The words after the program's name, with the options of their --config file that they do not
/// give themselves.
std::vector<std::string> with_config(const CLI::App& program, std::vector<std::string> words);

/// "" unless a word is no command or option of the program. Else that, and the nearest that is one.
std::string explain_unknown(const CLI::App& program, const std::vector<std::string>& words);

}  // namespace voxseg::app
