#pragma once

#include <spdlog/sinks/base_sink.h>

#include <mutex>
#include <string>

#include "core/base/stopwatch.hpp"

namespace voxseg::app {

/// Standard error. On a terminal it has colour, and a line of progress that stays below the log.
class Console final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  Console();

  [[nodiscard]] bool shows_progress() const { return shows_progress_; }
  void hide_progress() { shows_progress_ = false; }

  /// Replaces the line of progress; "" removes it.
  void show(const std::string& line);

 private:
  void sink_it_(const spdlog::details::log_msg& message) override;
  void flush_() override {}

  bool shows_progress_;
  bool has_colour_;
  std::string progress_;
};

/// A bar on the console for as long as it lives. Work that is over at once shows none.
class Progress {
 public:
  Progress(Console& console, std::string unit) : console_(console), unit_(std::move(unit)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { console_.show(""); }

  /// `instant` of the steps done took no time. Returns the time left.
  std::string update(std::size_t done, std::size_t total, std::size_t instant = 0);

 private:
  Console& console_;
  std::string unit_;
  Stopwatch watch_;
};

}  // namespace voxseg::app
