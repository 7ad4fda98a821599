#pragma once

#include <future>
#include <memory>
#include <optional>
#include <string>

#include "core/base/model.hpp"
#include "core/device/device.hpp"
#include "cuda/runtime/gpu.hpp"

namespace voxseg::run {

enum class DeviceKind { automatic, cpu, cuda };

struct DeviceRequest {
  DeviceKind kind = DeviceKind::automatic;
  /// Of the GPUs. None: the best.
  std::vector<int> indices = {};
  cuda::GpuOptions gpu = {};
};

struct ChosenDevice {
  std::unique_ptr<Device> device;
  /// Which it is and why, for the log.
  std::string explanation;
};

/// Those without a watchdog first, and among equals the larger.
std::vector<cuda::GpuInfo> by_preference(std::vector<cuda::GpuInfo> gpus);

/// About how long one CPU thread would take.
double classify_seconds(std::size_t voxels, const Model& model);

/// Whether so many jobs, of `cpu_seconds` each, would end sooner on a GPU than on the threads.
bool repays_gpu(double cpu_seconds, std::size_t jobs, int threads);

/// A GPU starts in the background, so that the input can be read meanwhile. The result is a device
/// error only if a GPU was demanded.
std::future<ChosenDevice> start_device(const DeviceRequest& request, std::optional<int> index,
                                       bool repays_gpu, int threads);

}  // namespace voxseg::run
