#pragma once

#include <spdlog/logger.h>

#include <condition_variable>
#include <functional>
#include <mutex>

#include "app/device_choice.hpp"
#include "core/algo/segmentation.hpp"

namespace voxseg::app {

/// The devices of a command, started once. Any thread may run a job: a GPU takes one at a time, and
/// the CPU any number.
class DevicePool {
 public:
  /// `jobs` is how many there will be. `log` is told what was chosen.
  DevicePool(DeviceRequest request, std::size_t jobs, spdlog::logger& log)
      : request_(std::move(request)), jobs_(jobs), log_(log) {}

  /// The first call decides for all jobs, from what its own would take one CPU thread.
  void start(double cpu_seconds);

  /// Throws a device error if a GPU that was demanded did not start.
  void await();

  /// `log` gets the warnings about this job.
  Segmentation run(const std::function<Segmentation(Device&)>& job, spdlog::logger& log);

 private:
  Device& borrow();
  void give_back(Device& device);

  DeviceRequest request_;
  std::size_t jobs_;
  spdlog::logger& log_;
  std::once_flag once_;
  std::vector<std::shared_future<ChosenDevice>> chosen_;
  std::mutex mutex_;
  std::condition_variable returned_;
  bool is_ready_ = false;
  std::vector<Device*> idle_;
};

}  // namespace voxseg::app
