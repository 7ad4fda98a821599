#include "cuda/launcher.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <string>

namespace voxseg::cuda {
namespace {

/// A smaller copy is all latency.
constexpr std::size_t kLeastCopyBytes = std::size_t{256} << 10;

/// See `await_previous_kernel` in cuda/warp.cuh.
constexpr int kFirstToOverlap = 90;

/// A kernel must ask for more.
constexpr std::size_t kUsualSharedBytes = std::size_t{48} << 10;

/// Names a pass on a profiler's timeline.
struct ProfiledRange {
  explicit ProfiledRange(const char* name) { nvtxRangePushA(name); }
  ProfiledRange(const ProfiledRange&) = delete;
  ProfiledRange& operator=(const ProfiledRange&) = delete;
  ~ProfiledRange() { nvtxRangePop(); }
};

}  // namespace

void Health::inject(InjectedFault fault) {
  using Kind = InjectedFault::Kind;
  injected_ = fault.kind == Kind::timeout ? cudaErrorLaunchTimeout : cudaErrorIllegalAddress;
  if (fault.kind == Kind::out_of_memory) injected_ = cudaErrorMemoryAllocation;
  steps_to_fault_ = fault.after;
}

void Health::check(cudaError_t status, std::string_view doing) {
  if (status == cudaErrorMemoryAllocation) {
    short_of_memory_ = true;
  } else if (status != cudaSuccess) {
    lost_ = status;
  }
  cuda::check(status != cudaSuccess ? status : lost_.load(), doing);
}

void Health::check_next_step(std::string_view doing) {
  check(steps_to_fault_-- == 0 ? injected_ : cudaSuccess, doing);
}

void Launcher::Queue::launch(const char* name, const void* entry, std::size_t blocks,
                             std::size_t shared_bytes, void* arguments) {
  cudaLaunchAttribute early_start{};
  early_start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early_start.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{
      .gridDim = dim3(static_cast<unsigned>(blocks)),
      .blockDim = dim3(kBlockThreads),
      .dynamicSmemBytes = shared_bytes,
      .stream = launcher_.stream_.get(),
      .attrs = &early_start,
      .numAttrs = launcher_.architecture_ >= kFirstToOverlap && launches_ > 0 ? 1U : 0U};
  launcher_.health_.check(cudaLaunchKernelExC(&config, entry, &arguments),
                          std::string("launching ") + name);
  ++launches_;
}

Launcher::Launcher(int device, double budget_ms, Health& health)
    : device_(device),
      budget_ms_(budget_ms),
      health_(health),
      zeroing_(planner(4 * kLeastCopyBytes)),
      copying_(planner(kLeastCopyBytes)) {
  select();
  const auto attribute = [device](cudaDeviceAttr which) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, which, device), "reading the GPU's properties");
    return static_cast<std::size_t>(value);
  };
  multiprocessors_ = attribute(cudaDevAttrMultiProcessorCount);
  most_shared_bytes_ = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, publish_kernel().entry), "loading a kernel");
  architecture_ = compiled.ptxVersion;
  stream_ = create_stream();
  started_ = create_event();
  finished_ = create_event();
}

void Launcher::select() const {
  health_.check(cudaSetDevice(device_), "starting the GPU");
}

std::size_t Launcher::free_bytes() const {
  select();
  std::size_t free = 0;
  std::size_t total = 0;
  health_.check(cudaMemGetInfo(&free, &total), "asking for the free memory");
  return free;
}

std::size_t Launcher::resident_blocks(const void* entry, std::size_t shared_bytes) const {
  select();
  if (shared_bytes > kUsualSharedBytes) {
    health_.check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                       static_cast<int>(most_shared_bytes_)),
                  "loading a kernel");
  }
  int blocks = 0;
  health_.check(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, entry, kBlockThreads, shared_bytes),
      "loading a kernel");
  return static_cast<std::size_t>(std::max(blocks, 1)) * multiprocessors_;
}

void Launcher::run(const char* name, Planner& planner, std::size_t units,
                   const std::function<void(Queue&, Range)>& enqueue) {
  select();
  const ProfiledRange range(name);
  const std::string doing = std::string("running ") + name;
  planner.run(units, [&](Range chunk) {
    health_.check_next_step(doing);
    Queue queue(*this);
    health_.check(cudaEventRecord(started_.get(), stream_.get()), doing);
    enqueue(queue, chunk);
    health_.check(cudaEventRecord(finished_.get(), stream_.get()), doing);
    health_.check(cudaEventSynchronize(finished_.get()), doing);
    float milliseconds = 0;
    health_.check(cudaEventElapsedTime(&milliseconds, started_.get(), finished_.get()), doing);
    // A watchdog may count queued launches as one, so the whole chunk counts as the launch.
    if (queue.launches_ > 0) {
      record_->launches += queue.launches_;
      record_->longest_ms = std::max(record_->longest_ms, static_cast<double>(milliseconds));
      record_->total_ms += milliseconds;
    }
    return static_cast<double>(milliseconds);
  });
}

DeviceMemory<void> Launcher::allocate_bytes(std::size_t bytes) {
  constexpr std::string_view kDoing = "allocating GPU memory";
  select();
  health_.check_next_step(kDoing);
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, bytes);
  DeviceMemory<void> memory(address);
  health_.check(status, kDoing);
  zero(address, bytes);
  return memory;
}

Counter* Launcher::pinned_counters(std::size_t count) {
  if (count > pinned_count_) {
    void* memory = nullptr;
    health_.check(cudaMallocHost(&memory, count * sizeof(Counter)), "allocating pinned memory");
    pinned_.reset(static_cast<Counter*>(memory));
    pinned_count_ = count;
  }
  return pinned_.get();
}

void Launcher::zero(void* memory, std::size_t bytes) {
  run("a clearing of memory", zeroing_, bytes, [&](Queue&, Range chunk) {
    health_.check(
        cudaMemsetAsync(static_cast<char*>(memory) + chunk.begin, 0, chunk.size(), stream_.get()),
        "clearing GPU memory");
  });
}

void Launcher::copy(void* to, const void* from, std::size_t bytes) {
  copy_rows({to, 1}, {from, 1}, 1, bytes);
}

void Launcher::copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width,
                         std::size_t rows) {
  const bool is_dense = to.pitch == width && from.pitch == width;
  // A narrow row takes as long as one of this many bytes.
  const std::size_t row_bytes = is_dense ? width : std::max<std::size_t>(width, 256);
  run("a copy", copying_, rows * row_bytes, [&](Queue&, Range bytes) {
    const Range chunk{bytes.begin / row_bytes, bytes.end / row_bytes};
    void* target = static_cast<char*>(to.start) + chunk.begin * to.pitch;
    const void* source = static_cast<const char*>(from.start) + chunk.begin * from.pitch;
    health_.check(is_dense ? cudaMemcpyAsync(target, source, chunk.size() * width,
                                             cudaMemcpyDefault, stream_.get())
                           : cudaMemcpy2DAsync(target, to.pitch, source, from.pitch, width,
                                               chunk.size(), cudaMemcpyDefault, stream_.get()),
                  "copying");
  });
}

}  // namespace voxseg::cuda
