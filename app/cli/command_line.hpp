#pragma once

#include <optional>

#include "app/commands.hpp"

namespace voxseg::app {

/// What every command takes.
struct General {
  std::optional<int> threads;
  std::optional<io::Path> config;
  bool is_quiet = false;
  bool is_verbose = false;
};

struct Invocation {
  General general;
  Action action;
  std::string command = {};
};

/// Nothing if help or the version was asked for, and has been printed. Throws usage errors.
std::optional<Invocation> parse_command_line(int argc, char** argv);

}  // namespace voxseg::app
