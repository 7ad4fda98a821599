#pragma once

#include <spdlog/logger.h>

#include "core/io/outputs.hpp"

namespace voxseg::app {

/// What every command works with.
struct Context {
  /// Goes to stderr; stdout is for results.
  spdlog::logger& log;
  io::PendingOutputs& outputs;
};

}  // namespace voxseg::app
