#include "cuda/runtime/gpu_context.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/error.hpp"
#include "core/device/plan.hpp"
#include "cuda/runtime/gpu_stream.hpp"
#include "cuda/runtime/transfers.hpp"

namespace voxseg::cuda {
namespace {

std::size_t attribute_of(int index, cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "reading the GPU's properties");
  return static_cast<std::size_t>(value);
}

cudaError_t status_of(InjectedFault::Kind kind) {
  if (kind == InjectedFault::Kind::out_of_memory) return cudaErrorMemoryAllocation;
  return kind == InjectedFault::Kind::timeout ? cudaErrorLaunchTimeout : cudaErrorIllegalAddress;
}

/// Takes a few voxels there and back, through two kernels.
void run_trial(GpuContext& gpu) {
  const std::array<float, 3> sent{1, 2, 3};
  std::array<char, sizeof(sent)> back{};
  GpuStream stream(gpu, 0);
  const std::shared_ptr<char> there = stream.allocate(sizeof(sent));
  auto bytes = std::bit_cast<decltype(back)>(sent);
  stream.copy({bytes.data(), there.get(), 1, sent.size(), sent.size(), sizeof(float)},
              Direction::to_gpu);
  stream.copy({back.data(), there.get(), 1, sent.size(), sent.size(), sizeof(float)},
              Direction::to_host);
  if (back != bytes) {
    throw Error(Fault::device, "", "the GPU gave a wrong answer to a trial kernel",
                "Check it with nvidia-smi, or use --device cpu");
  }
}

}  // namespace

Lane::Lane()
    : pinned(allocate_pinned(2 * kSlotBytes + kCounters * sizeof(Counter))),
      on_gpu(allocate_device(kSlotBytes + (kCounters + 1) * sizeof(Counter))) {
  check(cudaMemsetAsync(counters(), 0, (kCounters + 1) * sizeof(Counter), stream.get()),
        "clearing GPU memory");
}

GpuContext::GpuContext(int index, const GpuOptions& options)
    : index_(index),
      options_(options),
      traffic_(options.max_launch_ms / Plan::kHeadroom),
      multiprocessors_(attribute_of(index, cudaDevAttrMultiProcessorCount)),
      most_shared_bytes_(attribute_of(index, cudaDevAttrMaxSharedMemoryPerBlockOptin)) {
  check(cudaSetDevice(index), "starting the GPU");
  // Some virtual GPUs have none.
  if (options.may_use_pool && attribute_of(index, cudaDevAttrMemoryPoolsSupported) != 0)
    pool_ = create_pool(index);
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, publish_kernel().entry), "loading a kernel");
  architecture_ = compiled.ptxVersion;
}

double GpuContext::nominal_steps_per_ms() const {
  // A warp's instruction a nanosecond: a seventh of what a multiprocessor can do at 1.75 GHz.
  return 1e6 * kWarpLanes * static_cast<double>(multiprocessors_);
}

std::size_t GpuContext::pool_bytes(cudaMemPoolAttr which) {
  std::uint64_t bytes = 0;
  if (pool_)
    health_.check(cudaMemPoolGetAttribute(pool(), which, &bytes), "asking for the free memory");
  return bytes;
}

bool GpuContext::pool_has_room(std::size_t bytes) {
  // A pool grows in steps of this size.
  constexpr std::size_t kMarginBytes = std::size_t{32} << 20;
  return pool_bytes(cudaMemPoolAttrUsedMemCurrent) + 2 * bytes + kMarginBytes <=
         pool_bytes(cudaMemPoolAttrReservedMemCurrent);
}

std::size_t GpuContext::usable_bytes() {
  constexpr std::string_view kDoing = "asking for the free memory";
  // Kernels and the driver need some of it too.
  constexpr std::size_t kDriverBytes = std::size_t{256} << 20;
  std::size_t free = 0;
  std::size_t total = 0;
  health_.check(cudaMemGetInfo(&free, &total), kDoing);
  free += pool_bytes(cudaMemPoolAttrReservedMemCurrent);
  return std::min(options_.max_memory_bytes, free - std::min(free / 2, kDriverBytes));
}

void GpuContext::release_memory() {
  // A CT of 512 x 512 x 64 with its structures, or a head, then starts without asking the driver.
  constexpr std::size_t kKeptBytes = std::size_t{512} << 20;
  if (!pool_ || is_lost()) return;
  const auto slow = traffic_.hold_up();
  warn_if_failed(cudaMemPoolTrimTo(pool(), kKeptBytes), "GPU memory");
}

std::unique_ptr<Queue> GpuContext::open(const Demand& demand, std::size_t limit_bytes) {
  // For the scratch space that operations take if they can.
  constexpr std::size_t kSpareBytes = std::size_t{40} << 20;
  select();
  // Other programs take memory and give it back between jobs.
  memory_.renew([this] { return usable_bytes(); });
  const std::size_t bytes = std::min(
      {demand.held_bytes() + demand.scratch_bytes + kSpareBytes, limit_bytes, memory_.limit()});
  return std::make_unique<Queue>(name(), std::make_unique<GpuStream>(*this, bytes), demand, bytes);
}

std::size_t GpuContext::resident_blocks(const AnyKernel& kernel) {
  constexpr std::string_view kDoing = "loading a kernel";
  const std::lock_guard lock(mutex_);
  std::size_t& known = resident_blocks_[{kernel.entry, kernel.shared_bytes}];
  if (known > 0) return known;
  const auto slow = traffic_.hold_up();
  cudaFuncAttributes compiled{};
  health_.check(cudaFuncGetAttributes(&compiled, kernel.entry), kDoing);
  if (kernel.shared_bytes > 0) {
    health_.check(
        cudaFuncSetAttribute(kernel.entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(most_shared_bytes_ - compiled.sharedSizeBytes)),
        kDoing);
  }
  int blocks = 0;
  health_.check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel.entry, kBlockThreads,
                                                              kernel.shared_bytes),
                kDoing);
  return known = static_cast<std::size_t>(std::max(blocks, 1)) * multiprocessors_;
}

std::unique_ptr<Lane> GpuContext::take_lane() {
  if (const std::lock_guard lock(mutex_); !idle_lanes_.empty()) {
    std::unique_ptr<Lane> lane = std::move(idle_lanes_.back());
    idle_lanes_.pop_back();
    return lane;
  }
  const auto slow = traffic_.hold_up();
  // A lane's memory is not the pool's, which may have kept all that there is.
  std::size_t free = 0;
  std::size_t total = 0;
  health_.check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  if (pool_ && free < 4 * Lane::kSlotBytes)
    health_.check(cudaMemPoolTrimTo(pool(), 0), "freeing memory");
  return std::make_unique<Lane>();
}

void GpuContext::return_lane(std::unique_ptr<Lane> lane) {
  const std::lock_guard lock(mutex_);
  idle_lanes_.push_back(std::move(lane));
}

std::unique_ptr<Device> open_gpu(int index, const GpuOptions& options) {
  return concerning(gpu_name(index), [&] {
    auto gpu = std::make_unique<GpuContext>(index, options);
    run_trial(*gpu);
    if (options.fault) gpu->health().inject(status_of(options.fault->kind), options.fault->after);
    return gpu;
  });
}

}  // namespace voxseg::cuda
