#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <shared_mutex>

#include "cuda/runtime/runtime.hpp"

namespace voxseg::cuda {

/// The chunks that all a GPU's jobs have in flight. A job that finds no room waits for the oldest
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
  [[nodiscard]] std::unique_lock<std::shared_mutex> hold_up() { return std::unique_lock(driver_); }

 private:
  struct Entry {
    Entry(cudaStream_t own_stream, cudaEvent_t event, double ms)
        : stream(own_stream), finished(event), expected_ms(ms) {}

    cudaStream_t stream;
    cudaEvent_t finished;
    double expected_ms;
    /// Held until `finished` is recorded.
    std::mutex queueing;
  };

  double limit_ms_;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::shared_mutex driver_;
};

}  // namespace voxseg::cuda
