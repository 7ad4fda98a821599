#pragma once

#include <memory>
#include <string>

#include "core/device/queue.hpp"

namespace voxseg {

/// A processor that has been started. It serves any number of jobs, on any threads.
class Device {
 public:
  virtual ~Device() = default;

  /// "cpu" or "cuda:N".
  [[nodiscard]] virtual std::string name() const = 0;

  /// It has failed so that it can run nothing more.
  [[nodiscard]] virtual bool is_lost() const = 0;

  /// Waits until other jobs have left room for this one, which takes at most `limit_bytes` of the
  /// device's own memory. The queue must not outlive the device.
  [[nodiscard]] virtual std::unique_ptr<Queue> open(const Demand& demand,
                                                    std::size_t limit_bytes) = 0;

  /// Gives other programs the memory that it keeps for the next job, but for what a usual scan
  /// needs.
  virtual void release_memory() {}
};

std::unique_ptr<Device> open_cpu(
    cpu::InstructionSet instructions = cpu::supported_instruction_sets().back());

}  // namespace voxseg
