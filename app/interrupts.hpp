#pragma once

#include <atomic>
#include <csignal>
#include <thread>

#include "core/io/outputs.hpp"

namespace voxseg::app {

/// While it lives, Ctrl-C and its kin remove the temporary outputs before they end the process.
/// Make it before any other thread starts, so that all inherit its signal mask.
class InterruptWatcher {
 public:
  explicit InterruptWatcher(io::PendingOutputs& outputs);
  InterruptWatcher(const InterruptWatcher&) = delete;
  InterruptWatcher& operator=(const InterruptWatcher&) = delete;
  ~InterruptWatcher();

 private:
  void watch(io::PendingOutputs& outputs);

  sigset_t signals_{};
  std::atomic<bool> finished_ = false;
  std::thread thread_;
};

}  // namespace voxseg::app
