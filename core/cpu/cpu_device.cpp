#include "core/cpu/cpu_device.hpp"

#include "core/cpu/passes.hpp"

namespace voxseg::cpu {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(Voxels voxels, InstructionSet set) : voxels_(std::move(voxels)), set_(set) {}

  Moments nearest_moments(const TermTable& terms) override {
    return cpu::nearest_moments(voxels_, terms, set_);
  }
  Moments mixture_moments(const TermTable& terms) override {
    return cpu::mixture_moments(voxels_, terms, set_);
  }
  Moments label_moments(const TermTable& terms) override {
    return cpu::label_moments(voxels_, terms, set_);
  }
  void assign(const TermTable& terms) override { cpu::assign(voxels_, terms, set_); }
  SweepResult sweep(const TermTable& terms, const SweepRule& rule) override {
    return (proposes(rule.optimizer) ? proposing_sweep : weighing_sweep)(voxels_, terms, rule,
                                                                         set_);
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
  [[nodiscard]] bool is_shared() const override { return true; }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    return std::make_unique<CpuBackend>(voxels, set_);
  }
  void look_up(const LookupTable& table, std::span<const float> samples,
               std::span<std::uint16_t> cheapest) override {
    cpu::look_up(table, samples, cheapest, set_);
  }
  void apply(const Stencil& stencil, const StencilData& data) override {
    cpu::apply(stencil, data, set_);
  }

 private:
  InstructionSet set_;
};

}  // namespace

std::unique_ptr<Device> open_cpu(InstructionSet set) {
  return std::make_unique<CpuDevice>(set);
}

}  // namespace voxseg::cpu
