#include "core/fit/recovery.hpp"

#include "core/base/error.hpp"
#include "core/cpu/cpu_device.hpp"

namespace voxseg {

Segmentation run_job(const Device& processor, Fallback fallback,
                     const std::function<Segmentation(Device&)>& job,
                     const std::function<void(const std::string&)>& warn) {
  const std::unique_ptr<Device> device = processor.for_job();
  while (true) {
    try {
      return job(*device);
    } catch (const Error& error) {
      if (error.fault() != Fault::device) throw;
      if (device->shrink()) {
        warn(device->name() + " ran out of memory; going on with smaller slabs");
        continue;
      }
      if (fallback == Fallback::none) throw error.about(device->name());
      warn(error.about(device->name()).followed_by(" Finishing on the CPU.").what());
      return job(*cpu::open_cpu());
    }
  }
}

}  // namespace voxseg
