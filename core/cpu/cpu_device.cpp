#include "core/cpu/cpu_device.hpp"

#include "core/cpu/passes.hpp"

namespace voxseg::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Voxels& voxels, InstructionSet set) : voxels_(voxels), set_(set) {}

  Moments nearest_moments(ClassTerms terms) override {
    return cpu::nearest_moments(voxels_, terms, set_);
  }
  Moments mixture_moments(ClassTerms terms) override {
    return cpu::mixture_moments(voxels_, terms, set_);
  }
  Moments label_moments(ClassTerms terms) override {
    return cpu::label_moments(voxels_, terms, set_);
  }
  void assign(ClassTerms terms) override { cpu::assign(voxels_, terms, set_); }
  std::uint64_t sweep(ClassTerms terms, const SweepRule& rule) override {
    return cpu::sweep(voxels_, terms, rule, set_);
  }
  void collect_labels() override {}

 private:
  Voxels voxels_;
  InstructionSet set_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(InstructionSet set) : set_(set) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    return std::make_unique<CpuBackend>(voxels, set_);
  }
  [[nodiscard]] LaunchRecord launch_record() const override { return {}; }

 private:
  InstructionSet set_;
};

}  // namespace

std::unique_ptr<Device> open_cpu(InstructionSet set) {
  return std::make_unique<CpuDevice>(set);
}

}  // namespace voxseg::cpu
