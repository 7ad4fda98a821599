#include "cuda/runtime/traffic.hpp"

namespace voxseg::cuda {

cudaError_t Traffic::admit(cudaStream_t stream, cudaEvent_t finished, double expected_ms,
                           const std::function<void()>& queue) {
  const std::lock_guard lock(mutex_);
  double all_ms = expected_ms;
  for (const Entry& entry : entries_) all_ms += entry.expected_ms;
  for (; all_ms > limit_ms_ && !entries_.empty(); entries_.pop_front()) {
    if (const cudaError_t status = cudaEventSynchronize(entries_.front().finished)) return status;
    all_ms -= entries_.front().expected_ms;
  }
  queue();
  entries_.push_back({stream, finished, expected_ms});
  return cudaSuccess;
}

void Traffic::forget(cudaStream_t stream) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const Entry& entry) { return entry.stream == stream; });
}

}  // namespace voxseg::cuda
