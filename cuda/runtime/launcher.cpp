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
  card_.health().check(status, doing);
}

void Launcher::queue(Chunk& chunk) {
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  for (Chunk::Launch& launch : chunk.launches_) {
    const bool overlaps =
        card_.architecture() >= kFirstToOverlap && &launch != chunk.launches_.data();
    const cudaLaunchConfig_t config{.gridDim = dim3(static_cast<unsigned>(launch.blocks)),
                                    .blockDim = dim3(kBlockThreads),
                                    .dynamicSmemBytes = launch.kernel.shared_bytes,
                                    .stream = lane_.stream.get(),
                                    .attrs = &early_start,
                                    .numAttrs = overlaps ? 1U : 0U};
    void* arguments = launch.arguments.data();
    check(cudaLaunchKernelExC(&config, launch.kernel.entry, &arguments),
          std::string("launching ") + launch.kernel.name);
    ++usage_.launches;
  }
}

void Launcher::run(const AnyKernel& kernel, const Load& load,
                   const std::function<void(Chunk&, Range)>& fill) {
  const ProfiledRange range(kernel.name);
  const std::string doing = std::string("running ") + kernel.name;
  Plan& plan =
      plans_.try_emplace(kernel.entry, card_.options().max_launch_ms, card_.nominal_steps_per_ms())
          .first->second;
  for (std::size_t first = 0; first < load.units;) {
    await_chunk();
    const Plan::Chunk planned = plan.next(load, first);
    Chunk chunk;
    fill(chunk, planned.units);
    for (const Chunk::Launch& launch : chunk.launches_) card_.resident_blocks(launch.kernel);
    check(card_.health().next_step(), doing);
    auto share = std::make_unique<Budget::Share>(
        card_.time(), static_cast<std::size_t>(1e6 * planned.expected_ms));
    const std::shared_lock lock(card_.driver());
    check(cudaEventRecord(lane_.started.get(), lane_.stream.get()), doing);
    queue(chunk);
    check(cudaEventRecord(lane_.finished.get(), lane_.stream.get()), doing);
    in_flight_ = {doing, &plan, planned, std::move(share)};
    first = planned.units.end;
  }
}

void Launcher::follow_with(Chunk chunk) {
  queue(chunk);
}

void Launcher::await_chunk() {
  const std::optional<InFlight> last = std::exchange(in_flight_, std::nullopt);
  if (!last) return;
  check(cudaEventSynchronize(lane_.finished.get()), last->doing);
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, lane_.started.get(), lane_.finished.get()),
        last->doing);
  last->plan->learn(last->chunk, milliseconds);
  usage_.longest_ms = std::max<double>(usage_.longest_ms, milliseconds);
  usage_.total_ms += milliseconds;
}

void Launcher::wait() {
  await_chunk();
  check(cudaStreamSynchronize(lane_.stream.get()), "waiting for the GPU");
}

}  // namespace voxseg::cuda
