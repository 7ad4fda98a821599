#pragma once

#include <functional>
#include <vector>

#include "core/base/stopwatch.hpp"

namespace voxseg::test {

/// Wall-clock seconds of each of several calls, after enough to settle the planner and the clocks.
inline std::vector<double> time_calls(const std::function<void()>& call) {
  constexpr double kWarmUpSeconds = 0.1;
  constexpr double kEnoughSeconds = 1;
  for (const Stopwatch warm_up; warm_up.seconds() < kWarmUpSeconds;) call();
  std::vector<double> seconds;
  for (const Stopwatch all;
       seconds.size() < 3 || (seconds.size() < 21 && all.seconds() < kEnoughSeconds);) {
    const Stopwatch watch;
    call();
    seconds.push_back(watch.seconds());
  }
  return seconds;
}

}  // namespace voxseg::test
