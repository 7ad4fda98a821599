// Each command is made by the file of its name.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "app/console.hpp"
#include "core/run/context.hpp"
#include "core/run/options/fields.hpp"

namespace voxseg::app {

using run::Effect;
using run::Json;
using run::Option;

/// The exit code of a command that ran to its end, but found a difference or had items that failed.
constexpr int kHasFindings = 1;

/// Results go to stdout. Returns the exit code.
using Action = std::function<int(run::Context&, Console&)>;

struct Command {
  std::string name;
  std::string purpose;
  /// What follows the name.
  std::vector<std::string> examples;
  /// They point into a request that `action` owns.
  run::Options options;
  Action action;
};

Command segment_command();
Command classify_command();
Command batch_command();
Command compare_command();
Command info_command();
Command devices_command();
Command phantom_command();
Command atlas_command();

inline Option json_option(bool& as_json) {
  return {"json", run::flag_field(as_json), Effect::none, "Print JSON"};
}

}  // namespace voxseg::app
