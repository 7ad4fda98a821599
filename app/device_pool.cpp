#include "app/device_pool.hpp"

#include "core/algo/recovery.hpp"

namespace voxseg::app {

void DevicePool::start(double cpu_seconds) {
  std::call_once(once_, [&] {
    const double all_seconds = cpu_seconds * static_cast<double>(jobs_);
    for (const int index : request_.indices)
      chosen_.emplace_back(start_device(request_, index, all_seconds));
    if (chosen_.empty()) chosen_.emplace_back(start_device(request_, std::nullopt, all_seconds));
  });
}

void DevicePool::await() {
  const std::lock_guard lock(mutex_);
  if (is_ready_) return;
  for (const auto& chosen : chosen_) chosen.get();
  for (const auto& chosen : chosen_) {
    log_.info("using {}", chosen.get().explanation);
    idle_.push_back(chosen.get().device.get());
  }
  is_ready_ = true;
}

Device& DevicePool::borrow() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !idle_.empty(); });
  Device& device = *idle_.front();
  if (!device.is_shared()) idle_.erase(idle_.begin());
  return device;
}

void DevicePool::give_back(Device& device) {
  const std::lock_guard lock(mutex_);
  if (!device.is_shared()) idle_.push_back(&device);
  returned_.notify_one();
}

Segmentation DevicePool::run(const std::function<Segmentation(Device&)>& job, spdlog::logger& log) {
  await();
  const auto release = [this](Device* device) { give_back(*device); };
  const std::unique_ptr<Device, decltype(release)> device(&borrow(), release);
  return run_job(*device, request_.kind == DeviceKind::automatic ? Fallback::cpu : Fallback::none,
                 job, [&](const std::string& text) { log.warn("{}", text); });
}

}  // namespace voxseg::app
