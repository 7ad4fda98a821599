// What becomes of a job when its device fails. tests/parity/gpu_fault_test.cpp does it on a GPU.
#include "core/fit/recovery.hpp"

#include "core/cpu/cpu_device.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/volumes.hpp"

namespace voxseg::test {
namespace {

/// It scrambles the labels of the first few jobs, as one that has stopped halfway, and fails.
class FailingDevice final : public Device {
 public:
  FailingDevice(int failures, bool can_shrink) : failures_(failures), can_shrink_(can_shrink) {}

  [[nodiscard]] std::string name() const override { return "cuda:7"; }
  [[nodiscard]] std::unique_ptr<Device> for_job() const override {
    return std::make_unique<FailingDevice>(failures_, can_shrink_);
  }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    if (failures_-- <= 0) return cpu_->load(voxels);
    for (std::size_t i = 0; i < voxels.labels.size(); i += 3) voxels.labels[i] = 2;
    throw Error(Fault::device, "", "it timed out", "Wait");
  }
  void look_up(const LookupTable& table, std::span<const float> samples,
               std::span<std::uint16_t> cheapest) override {
    cpu_->look_up(table, samples, cheapest);
  }
  void apply(const Stencil& stencil, const StencilData& data) override {
    cpu_->apply(stencil, data);
  }
  bool shrink() override { return can_shrink_; }

 private:
  std::unique_ptr<Device> cpu_ = cpu::open_cpu();
  int failures_;
  bool can_shrink_;
};

TEST_CASE("a job outlives its device's failure, unless that device was demanded") {
  Image image = phantom_image({40, 30, 20}, 3, Storage::codes);
  const std::string digest = segment_on(*cpu::open_cpu(), image).labels_digest;
  std::vector<std::string> warnings;
  const auto run = [&](const FailingDevice& device, Fallback fallback) {
    warnings.clear();
    const Segmentation result = run_job(
        device, fallback, [&](Device& own) { return segment_on(own, image); },
        [&](const std::string& text) { warnings.push_back(text); });
    CHECK(result.labels_digest == digest);
    return result.device;
  };
  CHECK(run({2, true}, Fallback::none) == "cuda:7");
  CHECK(warnings.size() == 2);
  CHECK(run({1, false}, Fallback::cpu) == "cpu");
  CHECK(warnings == std::vector<std::string>{"cuda:7: it timed out. Wait. Finishing on the CPU."});
  CHECK(refusal_of(Fault::device, [&] {
          run({1, false}, Fallback::none);
        }) == "cuda:7: it timed out. Wait.");
}

}  // namespace
}  // namespace voxseg::test
