#include <array>

#include "core/algo/terms.hpp"
#include "core/error.hpp"
#include "cuda/gpu.hpp"
#include "cuda/gpu_backend.hpp"

namespace voxseg::cuda {
namespace {

/// Labels one voxel, whose answer is known.
void run_trial(Launcher& launcher, Launcher& copier) {
  const std::array<float, 1> sample{1};
  std::array<Label, 1> label{1};
  const Model model{false, {{1, 0.5, {0}, {1}}, {2, 0.5, {1}, {1}}}};
  Allowance allowance(SIZE_MAX);
  const auto backend =
      make_backend(launcher, copier, allowance, {Extent{}, sample, label, {{0, 1}}});
  backend->assign(ClassTerms(model, std::array{Calibration{}}, Weights::included));
  backend->collect_labels();
  if (label[0] != 2) {
    throw Error(Fault::device, "", "the GPU gave a wrong answer to a trial kernel",
                "Check it with nvidia-smi, or use --device cpu");
  }
}

class GpuDevice final : public Device {
 public:
  GpuDevice(int index, const GpuOptions& options)
      : index_(index),
        options_(options),
        allowance_(options_.max_memory_bytes),
        launcher_(index, options.max_launch_ms, health_),
        copier_(index, options.max_launch_ms, health_) {
    run_trial(launcher_, copier_);
    begin_job();
    if (options.fault) health_.inject(*options.fault);
  }

  [[nodiscard]] std::string name() const override { return gpu_name(index_); }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    return make_backend(launcher_, copier_, allowance_, voxels, options_.strip_period);
  }
  void look_up(const LookupTable& table, std::span<const float> samples,
               std::span<std::uint16_t> cheapest) override {
    cuda::look_up(launcher_, allowance_, table, samples, cheapest);
  }
  void apply(const Stencil& stencil, const StencilData& data) override {
    cuda::apply(launcher_, allowance_, stencil, data);
  }
  void begin_job() override {
    launcher_.record() = {};
    allowance_ = Allowance(options_.max_memory_bytes);
    health_.take_shortage();
  }
  bool shrink() override { return health_.take_shortage() && allowance_.shrink(); }
  [[nodiscard]] LaunchRecord launch_record() const override { return launcher_.record(); }

 private:
  int index_;
  GpuOptions options_;
  Allowance allowance_;
  Health health_;
  Launcher launcher_;
  Launcher copier_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int index, const GpuOptions& options) {
  return concerning(gpu_name(index), [&] { return std::make_unique<GpuDevice>(index, options); });
}

}  // namespace voxseg::cuda
