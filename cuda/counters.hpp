#pragma once

#include <vector>

#include "cuda/launcher.hpp"

namespace voxseg::cuda {

/// The counters that kernels add to. They are never cleared, which would cost a call per pass:
/// a pass's result is how far they have moved, modulo 2^64.
class Counters {
 public:
  explicit Counters(Launcher& launcher) : launcher_(launcher) {}

  /// Starts a pass that uses the total and `sums` more.
  Counter* begin(std::size_t sums);

  /// A word that kernels leave at 0. It is there once a pass has begun.
  [[nodiscard]] std::uint32_t* tickets() const {
    return reinterpret_cast<std::uint32_t*>(device_.get() + taken_.size());
  }

  /// Queues their transfer to the host. It belongs in a pass's last chunk.
  void fetch(Launcher::Queue& queue);

  /// What the pass added to one of them, once it has finished. Each must be taken once.
  std::int64_t take(std::size_t index);

 private:
  Launcher& launcher_;
  DeviceMemory<Counter> device_;
  Counter* fetched_ = nullptr;
  std::vector<Counter> taken_;
  std::size_t in_use_ = 0;
};

}  // namespace voxseg::cuda
