// The GPU as the rest of the program sees it. A build without the CUDA Toolkit has the same
// functions, from without_cuda.cpp.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/device/device.hpp"

namespace voxseg::cuda {

struct GpuInfo {
  int index = 0;
  std::string model;
  /// Such as "9.0".
  std::string compute_capability;
  std::size_t memory_bytes = 0;
  int multiprocessors = 0;
  /// Whether the system ends kernels that run too long, as it does on a GPU that drives a display.
  bool watchdog = false;
};

struct GpuSurvey {
  std::vector<GpuInfo> gpus;
  /// Why there is none, and what to do about it.
  std::string absence;
  std::string remedy;
};

inline std::string gpu_name(int index) {
  return "cuda:" + std::to_string(index);
}

/// The version of the toolkit that built the program, or "" if none did.
std::string toolkit_version();

/// Loads the driver, if there is one, and lists its GPUs.
GpuSurvey survey_gpus();

/// For tests: the launcher reports this in place of one call's real status.
struct InjectedFault {
  enum class Kind { out_of_memory, timeout, illegal_address };
  Kind kind;
  /// Allocations and chunks that succeed before it.
  std::int64_t after;
};

struct GpuOptions {
  double max_launch_ms = 50;
  /// For all jobs together: their voxels, and a large table of classes. Free memory is a limit as
  /// well.
  std::size_t max_memory_bytes = SIZE_MAX;
  std::optional<InjectedFault> fault = std::nullopt;
  /// For tests, whose volumes are too small for long strips: see core/ops/sweep/strips.hpp.
  std::optional<std::size_t> strip_period = std::nullopt;
  /// For tests, which turn it off to stand for a GPU without memory pools.
  bool may_use_pool = true;
};

/// Starts a GPU and proves it with a trial kernel. Throws a device error if that fails.
std::unique_ptr<Device> open_gpu(int index, const GpuOptions& options = {});

}  // namespace voxseg::cuda
