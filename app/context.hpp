#pragma once

#include <spdlog/logger.h>

#include "app/console.hpp"
#include "core/io/outputs.hpp"

namespace voxseg::app {

/// What every command works with.
struct Context {
  /// Goes to stderr; stdout is for results.
  spdlog::logger& log;
  io::PendingOutputs& outputs;
  Console& console;
  /// The command ran to its end, but found a difference, or some of its items failed.
  bool has_findings = false;
};

}  // namespace voxseg::app
