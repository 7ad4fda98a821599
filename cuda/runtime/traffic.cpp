#include "cuda/runtime/traffic.hpp"

namespace voxseg::cuda {

cudaError_t Traffic::admit(cudaStream_t stream, cudaEvent_t finished, double expected_ms,
                           const std::function<void()>& queue) {
  std::unique_lock lock(mutex_);
  double all_ms = expected_ms;
  for (const Entry& entry : entries_) all_ms += entry.expected_ms;
  for (; all_ms > limit_ms_ && !entries_.empty(); entries_.pop_front()) {
    Entry& oldest = entries_.front();
    const std::lock_guard queued(oldest.queueing);
    if (const cudaError_t status = cudaEventSynchronize(oldest.finished)) return status;
    all_ms -= oldest.expected_ms;
  }
  const std::lock_guard queueing(entries_.emplace_back(stream, finished, expected_ms).queueing);
  // Jobs that took turns for the driver's calls would spend a batch waking each other.
  lock.unlock();
  const std::shared_lock unhindered(driver_);
  queue();
  return cudaSuccess;
}

void Traffic::forget(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.stream == stream; });
}

}  // namespace voxseg::cuda
