#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "cuda/runtime/runtime.hpp"

namespace voxseg::cuda {

/// The chunks that all a card's jobs have in flight. A job that finds no room waits for the oldest
/// chunk itself, and not for that one's thread, which may be asleep or at other work.
class Traffic {
 public:
  /// For the time that they are expected to take together.
  explicit Traffic(double limit_ms) : limit_ms_(limit_ms) {}

  /// Calls `queue` once there is room. It must record `finished` on `stream` after its work.
  cudaError_t admit(cudaStream_t stream, cudaEvent_t finished, double expected_ms,
                    const std::function<void()>& queue);

  /// Before the stream's events are recorded again, or destroyed.
  void forget(cudaStream_t stream);

  /// For slow calls into the driver. They hold up all others, so no chunk may be timed with one.
  [[nodiscard]] std::unique_lock<std::mutex> hold_up() { return std::unique_lock(mutex_); }

 private:
  struct Entry {
    cudaStream_t stream;
    cudaEvent_t finished;
    double expected_ms;
  };

  double limit_ms_;
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace voxseg::cuda
