#pragma once

#include <functional>
#include <string>

#include "core/fit/pipeline.hpp"

namespace voxseg {

enum class Fallback { cpu, none };

/// Runs a job on `processor`. Short of memory, it starts again with less. After any other device
/// error it starts again on the CPU, which gives the same labels, or passes the error on. `warn` is
/// told.
Segmentation run_job(const Device& processor, Fallback fallback,
                     const std::function<Segmentation(Device&)>& job,
                     const std::function<void(const std::string&)>& warn);

}  // namespace voxseg
