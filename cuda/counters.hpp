#pragma once

#include <vector>

#include "core/backend.hpp"
#include "cuda/launcher.hpp"

namespace voxseg::cuda {

/// The counters that kernels add to. They are never cleared, which would cost a call per pass:
/// a pass's result is how far they have moved, modulo 2^64.
class Counters {
 public:
  explicit Counters(Launcher& launcher);

  [[nodiscard]] Counter* on_device() const { return device_.get(); }

  /// Queues their transfer to the host. It belongs in a pass's last chunk.
  void fetch(Launcher::Queue& queue, unsigned classes);

  /// What the pass added, once it has finished. The total comes as `Moments::cost`.
  Moments take(unsigned classes);

 private:
  DeviceMemory<Counter> device_;
  PinnedMemory<Counter> fetched_;
  std::vector<Counter> taken_;
};

}  // namespace voxseg::cuda
