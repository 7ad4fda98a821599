#include "cuda/runtime/launcher.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <string>
#include <utility>

namespace voxseg::cuda {
namespace {

/// See `await_previous_kernel`.
constexpr int kFirstToOverlap = 90;

/// Names an operation on a profiler's timeline.
struct ProfiledRange {
  explicit ProfiledRange(const char* name) { nvtxRangePushA(name); }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
  ~ProfiledRange() { nvtxRangePop(); }
};

}  // namespace

void Launcher::check(cudaError_t status, std::string_view doing) {
  if (status != cudaSuccess) last_failure_ = status;
  gpu_.health().check(status, doing);
}

void Launcher::queue(Chunk& chunk) {
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  for (Chunk::Launch& launch : chunk.launches_) {
    const bool overlaps =
        gpu_.architecture() >= kFirstToOverlap && &launch != chunk.launches_.data();
    const cudaLaunchConfig_t config{.gridDim = dim3(static_cast<unsigned>(launch.blocks)),
                                    .blockDim = dim3(kBlockThreads),
                                    .dynamicSmemBytes = launch.kernel.shared_bytes,
                                    .stream = stream(),
                                    .attrs = &early_start,
                                    .numAttrs = overlaps ? 1U : 0U};
    void* arguments = launch.arguments.data();
    check(cudaLaunchKernelExC(&config, launch.kernel.entry, &arguments),
          std::string("launching ") + launch.kernel.name);
    ++usage_.launches;
  }
}

bool Launcher::has_room_for(const Plan::Chunk& chunk) const {
  double fullness = chunk.fullness;
  for (const InFlight& own : in_flight_) fullness += own.chunk.fullness;
  return in_flight_.empty() || (fullness <= 1 && in_flight_.size() < lane_.marks.size());
}

void Launcher::run(const AnyKernel& kernel, const Load& load,
                   const std::function<void(Chunk&, Range)>& fill) {
  const ProfiledRange range(kernel.name);
  const std::string doing = std::string("running ") + kernel.name;
  Plan& plan =
      plans_.try_emplace(kernel.entry, gpu_.options().max_launch_ms, gpu_.nominal_steps_per_ms())
          .first->second;
  for (std::size_t first = 0; first < load.units;) {
    // The plan may allow more once it has a time.
    if (first > 0) wait();
    const Plan::Chunk planned = plan.next(load, first);
    Chunk chunk;
    fill(chunk, planned.units);
    for (const Chunk::Launch& launch : chunk.launches_) gpu_.resident_blocks(launch.kernel);
    check(gpu_.health().next_step(), doing);
    if (!has_room_for(planned)) wait();
    const Lane::Marks& marks = lane_.marks[in_flight_.size()];
    const auto queue_timed = [&] {
      check(cudaEventRecord(marks.started.get(), stream()), doing);
      queue(chunk);
      check(cudaEventRecord(marks.finished.get(), stream()), doing);
    };
    check(gpu_.traffic().admit(stream(), marks.finished.get(), planned.expected_ms, queue_timed),
          doing);
    in_flight_.push_back({kernel.name, &plan, planned});
    first = planned.units.end;
  }
}

void Launcher::follow_with(Chunk chunk) {
  queue(chunk);
}

void Launcher::wait() {
  const std::vector<InFlight> flown = std::exchange(in_flight_, {});
  const std::string doing =
      flown.empty() ? "waiting for the GPU" : std::string("running ") + flown.back().name;
  const cudaError_t status = cudaStreamSynchronize(stream());
  if (!flown.empty()) gpu_.traffic().forget(stream());
  check(status, doing);
  // A watchdog may count them as one.
  double together_ms = 0;
  for (std::size_t i = 0; i < flown.size(); ++i) {
    const Lane::Marks& marks = lane_.marks[i];
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, marks.started.get(), marks.finished.get()), doing);
    flown[i].plan->learn(flown[i].chunk, milliseconds);
    usage_.kernel_ms[flown[i].name] += milliseconds;
    together_ms += milliseconds;
  }
  usage_.longest_ms = std::max(usage_.longest_ms, together_ms);
  usage_.total_ms += together_ms;
}

}  // namespace voxseg::cuda
