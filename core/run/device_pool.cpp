#include "core/run/device_pool.hpp"

#include "core/device/recovery.hpp"

namespace voxseg::run {

void DevicePool::start(double cpu_seconds) {
  std::call_once(once_, [&] {
    const bool repays = repays_gpu(cpu_seconds, jobs_, threads_);
    for (const int index : request_.indices)
      chosen_.emplace_back(start_device(request_, index, repays));
    if (chosen_.empty()) chosen_.emplace_back(start_device(request_, std::nullopt, repays));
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
