#include "core/device/device.hpp"

namespace voxseg {
namespace {

class Cpu final : public Device {
 public:
  explicit Cpu(cpu::InstructionSet instructions) : instructions_(instructions) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] bool is_lost() const override { return false; }
  [[nodiscard]] std::unique_ptr<Queue> open(const Demand& /*demand*/,
                                            std::size_t /*limit_bytes*/) override {
    return std::make_unique<Queue>(instructions_);
  }

 private:
  cpu::InstructionSet instructions_;
};

}  // namespace

std::unique_ptr<Device> open_cpu(cpu::InstructionSet instructions) {
  return std::make_unique<Cpu>(instructions);
}

}  // namespace voxseg
