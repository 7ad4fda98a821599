#pragma once

#include <algorithm>
#include <cstddef>

#include "core/base/error.hpp"

namespace voxseg::cuda {

/// The GPU memory that a job may plan with. It halves what was planned each time that proves too
/// much.
class Allowance {
 public:
  explicit Allowance(std::size_t limit) : limit_(limit) {}

  /// `free_bytes` is what the GPU has now. Kernels and the driver need some of it too.
  [[nodiscard]] std::size_t bytes(std::size_t free_bytes) const {
    return std::min(limit_, free_bytes - std::min(free_bytes / 2, std::size_t{256} << 20));
  }
  void note_plan(std::size_t bytes) { planned_ = bytes; }

  /// Returns false if there is nothing left to halve.
  bool shrink() {
    limit_ = std::min(limit_, planned_) / 2;
    return limit_ > 0;
  }

 private:
  std::size_t limit_;
  std::size_t planned_ = SIZE_MAX;
};

inline Error too_little_memory(std::size_t bytes) {
  return {Fault::device, "",
          "not even the smallest part of the data fits in " + std::to_string(bytes) +
              " bytes of GPU memory",
          "Raise --max-device-memory, free some GPU memory, or use --device cpu"};
}

}  // namespace voxseg::cuda
