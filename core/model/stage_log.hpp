#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/base/stopwatch.hpp"

namespace voxseg {

/// How an iteration ended.
struct Outcome {
  int iterations = 0;
  /// False if it reached its cap first.
  bool converged = false;
};

/// A line of the report.
struct StageRecord {
  std::string name;
  int iterations = 0;
  /// "converged" or "cap"; "done" for a stage that does not iterate.
  std::string stopped;
  double seconds = 0;
};

/// Each stage has all the time since the one before, so together they cover the run.
class StageLog {
 public:
  [[nodiscard]] const std::vector<StageRecord>& records() const { return records_; }

  /// Ends a stage that does not iterate.
  void end(const std::string& name) { add_time(name, 1, "done"); }

  /// Ends one that does. If it follows itself, the two make one record.
  void end(const std::string& name, Outcome outcome) {
    StageRecord& record = add_time(name, 0, "converged");
    record.iterations += outcome.iterations;
    if (!outcome.converged) record.stopped = "cap";
  }

  /// The last stage goes on until now.
  void extend() { add_time(records_.back().name, 0, ""); }

 private:
  StageRecord& add_time(const std::string& name, int iterations, const char* stopped) {
    if (records_.empty() || records_.back().name != name)
      records_.push_back({name, iterations, stopped, 0});
    const double now = watch_.seconds();
    records_.back().seconds += now - std::exchange(ended_, now);
    return records_.back();
  }

  Stopwatch watch_;
  double ended_ = 0;
  std::vector<StageRecord> records_;
};

}  // namespace voxseg
