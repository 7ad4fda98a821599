#pragma once

#include <spdlog/logger.h>

#include "core/io/outputs.hpp"

namespace voxseg::run {

/// What the caller lends to a run. Nothing here prints, but through the log.
struct Context {
  spdlog::logger& log;
  io::PendingOutputs& outputs;
  /// For the report, so they name no input.
  std::vector<std::string> warnings = {};

  template <class... Values>
  void warn(fmt::format_string<Values...> text, Values&&... values) {
    log.warn("{}", warnings.emplace_back(fmt::format(text, std::forward<Values>(values)...)));
  }
};

}  // namespace voxseg::run
