#pragma once

#include <spdlog/logger.h>

#include "core/io/outputs.hpp"

namespace voxseg::run {

/// What the caller lends to a run. Nothing here prints, but through the log.
struct Context {
  spdlog::logger& log;
  io::PendingOutputs& outputs;
};

}  // namespace voxseg::run
