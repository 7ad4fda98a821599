#pragma once

#include <spdlog/logger.h>

#include <functional>
#include <mutex>

#include "core/run/context.hpp"
#include "core/run/device_choice.hpp"

namespace voxseg::run {

/// GPUs that stay started from one pool to the next. Any thread may ask.
class WarmDevices {
 public:
  std::shared_future<ChosenDevice> start(const DeviceRequest& request, std::optional<int> index);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_future<ChosenDevice>> started_;
};

/// The devices of a command, started once. Any thread may run a job, on the least busy of them.
class DevicePool {
 public:
  /// `jobs` is how many there will be. `log` is told what was chosen.
  DevicePool(DeviceRequest request, std::size_t jobs, spdlog::logger& log,
             WarmDevices* warm = nullptr)
      : request_(std::move(request)), jobs_(jobs), log_(log), warm_(warm) {}
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  /// Devices that stay warm give their memory back.
  ~DevicePool();

  /// The first call decides for all jobs, from what its own would take one CPU thread.
  void start(double cpu_seconds);

  /// Throws a device error if a GPU that was demanded did not start.
  void await();

  /// The context gets the warnings about this job.
  void run(const Demand& demand, const std::function<void(Queue&)>& job, Context& context);

 private:
  DeviceRequest request_;
  std::size_t jobs_;
  /// Of all jobs together.
  int threads_ = current_threads();
  spdlog::logger& log_;
  WarmDevices* warm_;
  std::once_flag once_;
  std::vector<std::shared_future<ChosenDevice>> chosen_;
  std::mutex mutex_;
  /// How many jobs each of the chosen has, once they are ready.
  std::vector<std::size_t> loads_;
};

}  // namespace voxseg::run
