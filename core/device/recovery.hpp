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

}  // namespace voxseg
