#include "core/run/device_pool.hpp"

#include "core/base/error.hpp"
#include "core/device/recovery.hpp"

namespace voxseg::run {
namespace {

/// Null while it starts, and if it did not.
Device* started(const std::shared_future<ChosenDevice>& chosen) {
  try {
    return chosen.wait_for(std::chrono::seconds(0)) == std::future_status::ready
               ? chosen.get().device.get()
               : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

/// A GPU that was full may have room by now.
bool has_given_no_gpu(const std::shared_future<ChosenDevice>& chosen) {
  if (chosen.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  const Device* device = started(chosen);
  return device == nullptr || device->name() == "cpu";
}

}  // namespace

std::shared_future<ChosenDevice> WarmDevices::start(const DeviceRequest& request,
                                                    std::optional<int> index) {
  // A process that was forked cannot use its parent's.
  const std::string key =
      fmt::format("{} {} {} {} {}", getpid(), static_cast<int>(request.kind), index.value_or(-1),
                  request.gpu.max_launch_ms, request.gpu.max_memory_bytes);
  const std::lock_guard lock(mutex_);
  std::shared_future<ChosenDevice>& device = started_[key];
  if (!device.valid() || has_given_no_gpu(device))
    device = start_device(request, index, true, current_threads());
  return device;
}

DevicePool::~DevicePool() {
  for (const auto& chosen : chosen_) {
    if (Device* device = warm_ != nullptr ? started(chosen) : nullptr) device->release_memory();
  }
}

void DevicePool::start(double cpu_seconds) {
  std::call_once(once_, [&] {
    const bool repays = repays_gpu(cpu_seconds, jobs_, threads_);
    const bool is_warm =
        warm_ != nullptr && (repays || request_.kind == DeviceKind::cuda) && !request_.gpu.fault;
    const auto add = [&](std::optional<int> index) {
      chosen_.push_back(is_warm ? warm_->start(request_, index)
                                : start_device(request_, index, repays, threads_).share());
    };
    for (const int index : request_.indices) add(index);
    if (chosen_.empty()) add(std::nullopt);
  });
}

void DevicePool::await() {
  const std::lock_guard lock(mutex_);
  if (!loads_.empty()) return;
  for (const auto& chosen : chosen_) chosen.get();
  for (const auto& chosen : chosen_) log_.info("using {}", chosen.get().explanation);
  loads_.resize(chosen_.size());
}

void DevicePool::run(const Demand& demand, const std::function<void(Queue&)>& job,
                     Context& context) {
  await();
  const auto take = [this] {
    const std::lock_guard lock(mutex_);
    std::vector<const Device*> devices;
    for (const auto& chosen : chosen_) devices.push_back(chosen.get().device.get());
    return &++loads_[least_busy(devices, loads_)];
  };
  const auto release = [this](std::size_t* load) {
    const std::lock_guard lock(mutex_);
    --*load;
  };
  const std::unique_ptr<std::size_t, decltype(release)> load(take(), release);
  Device& device = *chosen_[static_cast<std::size_t>(load.get() - loads_.data())].get().device;
  run_job(device, demand, request_.kind == DeviceKind::automatic ? Fallback::cpu : Fallback::none,
          job, [&](const std::string& text) { context.warn("{}", text); });
}

}  // namespace voxseg::run
