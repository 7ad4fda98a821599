#pragma once

#include <string>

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

}  // namespace voxseg
