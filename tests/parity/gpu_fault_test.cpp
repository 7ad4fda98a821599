// Faults are injected at the launcher: the GPU itself never fails.
#include "core/base/error.hpp"
#include "core/device/device.hpp"
#include "core/device/recovery.hpp"
#include "cuda/runtime/gpu.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

using Kind = cuda::InjectedFault::Kind;

/// A job with a known digest, on a GPU that fails once.
struct FaultyRun {
  FaultyRun(bool classifies, Kind kind, std::int64_t after, std::size_t memory)
      : gpu(cuda::open_gpu(0, {.max_memory_bytes = memory, .fault = {{kind, after}}})) {
    if (classifies) {
      draws = make_draws(5000, 300, 4, false);
      draws.image.grid.extent = {250, 20, 1};
    } else {
      draws.image = phantom_image({100, 60, 40}, 3, Storage::floats);
    }
    Queue host;
    expected = job(host).labels_digest;
  }

  Segmentation job(Queue& queue) {
    return draws.model.classes.empty() ? segment_on(queue, draws.image)
                                       : classify_on(queue, draws.image, draws.model);
  }
  Segmentation run(Fallback fallback) {
    Segmentation result;
    run_job(
        *gpu,
        draws.model.classes.empty() ? demand_to_segment(draws.image)
                                    : demand_to_classify(draws.image, draws.model),
        fallback, [&](Queue& queue) { result = job(queue); },
        [&](const std::string& text) { warnings += text; });
    return result;
  }

  std::unique_ptr<Device> gpu;
  Draws draws;
  std::string expected;
  std::string warnings;
};

/// Whether it classifies, the steps before the fault, and the memory.
auto moments_of_failure() {
  using Moment = std::tuple<bool, std::int64_t, std::size_t>;
  return GENERATE(Moment{false, 0, SIZE_MAX}, Moment{false, 3, SIZE_MAX},
                  Moment{false, 30, SIZE_MAX}, Moment{false, 77, 600'000},
                  Moment{false, 78, 600'000}, Moment{true, 0, SIZE_MAX},
                  Moment{true, 11, SIZE_MAX});
}

TEST_CASE("short of memory, a job shrinks and goes on; the next has all again") {
  const auto [classifies, after, memory] = moments_of_failure();
  CAPTURE(classifies, after, memory);
  FaultyRun faulty(classifies, Kind::out_of_memory, after, memory);
  const Segmentation shrunk = faulty.run(Fallback::none);
  CHECK(shrunk.device == "cuda:0");
  CHECK(shrunk.labels_digest == faulty.expected);
  CHECK(faulty.warnings.find("ran out of memory") != std::string::npos);
  const Segmentation next = faulty.run(Fallback::none);
  CHECK(next.labels_digest == faulty.expected);
  // What no longer stays on the GPU may still go through it in one slab.
  CHECK((std::pair(next.usage.slabs, next.usage.bytes_to_device) <
         std::pair(shrunk.usage.slabs, shrunk.usage.bytes_to_device)));
}

TEST_CASE("after a sticky error, this job and the next finish on the CPU with the same labels") {
  const auto [classifies, after, memory] = moments_of_failure();
  CAPTURE(classifies, after, memory);
  FaultyRun faulty(classifies, GENERATE(Kind::timeout, Kind::illegal_address), after, memory);
  for (int job = 0; job < 2; ++job) {
    const Segmentation result = faulty.run(Fallback::cpu);
    CHECK(result.device == "cpu");
    CHECK(result.labels_digest == faulty.expected);
    CHECK(std::exchange(faulty.warnings, "").find("Finishing on the CPU") != std::string::npos);
  }
}

TEST_CASE("without a fallback, a sticky error is a device error with its remedy") {
  const Kind kind = GENERATE(Kind::timeout, Kind::illegal_address);
  FaultyRun faulty(false, kind, 30, SIZE_MAX);
  CHECK(refusal_of(Fault::device, [&] { faulty.run(Fallback::none); })
            .find(kind == Kind::timeout ? "lower --max-launch-ms" : "--device cpu") !=
        std::string::npos);
}

TEST_CASE("a volume that cannot be cut small enough does not spoil the next") {
  FaultyRun faulty(false, Kind::timeout, 1'000'000'000, 200'000);
  Image wide = phantom_image({50000, 3, 3}, 3, Storage::floats);
  const auto too_wide = [&] {
    run_job(*faulty.gpu, demand_to_segment(wide), Fallback::none,
            [&](Queue& queue) { segment_on(queue, wide); }, {});
  };
  CHECK(refusal_of(Fault::device, too_wide).find("--max-device-memory") != std::string::npos);
  const Segmentation next = faulty.run(Fallback::none);
  CHECK(next.device == "cuda:0");
  CHECK(next.labels_digest == faulty.expected);
}

}  // namespace
}  // namespace voxseg::test
