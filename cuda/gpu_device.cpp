#include <array>
#include <utility>

#include "core/base/error.hpp"
#include "core/fit/terms.hpp"
#include "cuda/gpu.hpp"
#include "cuda/gpu_backend.hpp"

namespace voxseg::cuda {
namespace {

/// Labels one voxel, whose answer is known.
void run_trial(Card& card) {
  const std::array<float, 1> sample{1};
  std::array<Label, 1> label{1};
  const Model model{false, {{1, 0.5, {0}, {1}}, {2, 0.5, {1}, {1}}}};
  Job job{Allowance(SIZE_MAX)};
  const auto backend = make_backend(card, job, {Extent{}, sample, label, {{0, 1}}});
  backend->assign(ClassTerms(model, std::array{Calibration{}}, Weights::included));
  backend->collect_labels();
  if (label[0] != 2) {
    throw Error(Fault::device, "", "the GPU gave a wrong answer to a trial kernel",
                "Check it with nvidia-smi, or use --device cpu");
  }
}

class GpuDevice final : public Device {
 public:
  explicit GpuDevice(std::shared_ptr<Card> card)
      : card_(std::move(card)), job_{Allowance(card_->options.max_memory_bytes)} {}

  [[nodiscard]] std::string name() const override { return gpu_name(card_->index); }
  [[nodiscard]] std::unique_ptr<Device> for_job() const override {
    return std::make_unique<GpuDevice>(card_);
  }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    return make_backend(*card_, job_, voxels);
  }
  void look_up(const LookupTable& table, std::span<const float> samples,
               std::span<std::uint16_t> cheapest) override {
    const Turn turn(*card_, job_);
    cuda::look_up(card_->launcher, job_.allowance, table, samples, cheapest);
  }
  void apply(const Stencil& stencil, const StencilData& data) override {
    const Turn turn(*card_, job_);
    cuda::apply(card_->launcher, job_.allowance, stencil, data);
  }
  bool shrink() override {
    return std::exchange(job_.was_short_of_memory, false) && job_.allowance.shrink();
  }
  [[nodiscard]] LaunchRecord launch_record() const override { return job_.record; }

 private:
  std::shared_ptr<Card> card_;
  Job job_;
};

}  // namespace

std::unique_ptr<Device> open_gpu(int index, const GpuOptions& options) {
  return concerning(gpu_name(index), [&] {
    auto card = std::make_shared<Card>(index, options);
    run_trial(*card);
    if (options.fault) card->health.inject(*options.fault);
    return std::make_unique<GpuDevice>(std::move(card));
  });
}

}  // namespace voxseg::cuda
