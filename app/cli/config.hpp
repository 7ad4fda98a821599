// Options from a file.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

namespace voxseg::app {

struct Configured {
  /// With the options of their --config file that they do not give themselves.
  std::vector<std::string> words;
  std::string file = {};
  /// The long names of those options.
  std::vector<std::string> options = {};

  /// The file if a complaint is about one of its options, and else "".
  [[nodiscard]] std::string source_of(const std::string& complaint) const;
};

/// Takes the words after the program's name.
Configured with_config(const CLI::App& program, std::vector<std::string> words);

}  // namespace voxseg::app
