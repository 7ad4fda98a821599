#pragma once

#include <functional>
#include <string>

#include "core/device/device.hpp"

namespace voxseg {

enum class Fallback { cpu, none };

/// Runs a job on `device`. Short of memory, it starts again with half as much. After any other
/// device error it starts again on the CPU, which gives the same labels, or passes the error on.
/// `warn` is told.
void run_job(Device& device, const Demand& demand, Fallback fallback,
             const std::function<void(Queue&)>& job,
             const std::function<void(const std::string&)>& warn);

/// Which of the devices, with so many jobs each, takes the next. A lost one ends its jobs at once,
/// so it would seem idle.
std::size_t least_busy(std::span<const Device* const> devices, std::span<const std::size_t> jobs);

}  // namespace voxseg
