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
    if (histogram_for(terms) == nullptr) histogram_ = LabelHistogram::count(voxels_, terms.classes);
    return histogram_ ? histogram_->moments(terms, set_) : cpu::label_moments(voxels_, terms, set_);
  }
  void assign(const TermTable& terms) override {
    histogram_.reset();
    cpu::assign(voxels_, terms, set_);
  }
  SweepResult sweep(const TermTable& terms, const SweepRule& rule) override {
    const Sweep sweep{voxels_, terms, rule, set_, histogram_for(terms)};
    return proposes(rule.optimizer) ? proposing_sweep(sweep) : weighing_sweep(sweep);
  }
  void collect_labels() override {}

 private:
  LabelHistogram* histogram_for(const TermTable& terms) {
    if (histogram_ && histogram_->classes() != terms.classes) histogram_.reset();
    return histogram_ ? &*histogram_ : nullptr;
  }

  Voxels voxels_;
  InstructionSet set_;
  std::optional<LabelHistogram> histogram_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(InstructionSet set) : set_(set) {}

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::unique_ptr<Device> for_job() const override { return open_cpu(set_); }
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
