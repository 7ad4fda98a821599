#include "core/device/recovery.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace voxseg {

void run_job(Device& device, const Demand& demand, Fallback fallback,
             const std::function<void(Queue&)>& job,
             const std::function<void(const std::string&)>& warn) {
  for (std::size_t limit = SIZE_MAX;;) {
    std::unique_ptr<Queue> queue;
    try {
      queue = device.open(demand, limit);
      return job(*queue);
    } catch (const Error& error) {
      if (error.fault() != Fault::device) throw;
      if (queue && queue->ran_out_of_memory()) {
        limit = std::min(queue->allowed_bytes(), demand.held_bytes() + demand.scratch_bytes) / 2;
        warn(device.name() + " ran out of memory; going on with smaller slabs");
        continue;
      }
      if (fallback == Fallback::none) throw error.about(device.name());
      warn(error.about(device.name()).followed_by(" Finishing on the CPU.").what());
      break;
    }
  }
  Queue on_cpu;
  job(on_cpu);
}

std::size_t least_busy(std::span<const Device* const> devices, std::span<const std::size_t> jobs) {
  const auto rank = [&](std::size_t i) { return std::pair(devices[i]->is_lost(), jobs[i]); };
  std::size_t best = 0;
  for (std::size_t i = 1; i < devices.size(); ++i) best = rank(i) < rank(best) ? i : best;
  return best;
}

}  // namespace voxseg
