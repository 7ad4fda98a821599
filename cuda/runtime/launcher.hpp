#pragma once

#include <functional>
#include <map>
#include <vector>

#include "core/device/plan.hpp"
#include "cuda/runtime/gpu_context.hpp"

namespace voxseg::cuda {

/// Launches that go to the GPU together, and are timed as one, as a watchdog may count them so.
class Chunk {
 public:
  template <class Arguments>
  void add(Kernel<Arguments> kernel, std::size_t blocks, const Arguments& arguments) {
    add(kernel, blocks, &arguments, sizeof(arguments));
  }
  void add(const AnyKernel& kernel, std::size_t blocks, const void* arguments, std::size_t bytes) {
    const auto* start = static_cast<const char*>(arguments);
    launches_.push_back({kernel, blocks, {start, start + bytes}});
  }

 private:
  friend class Launcher;

  struct Launch {
    AnyKernel kernel;
    std::size_t blocks;
    std::vector<char> arguments;
  };
  std::vector<Launch> launches_;
};

/// The one way for a job's kernels to the GPU. A Plan sizes their chunks. Small ones are queued
/// without a wait, while together they are no more than one might be, and while the chunks of the
/// GPU's other jobs leave room in the budget.
class Launcher {
 public:
  Launcher(GpuContext& gpu, const Lane& lane) : gpu_(gpu), lane_(lane) {}

  [[nodiscard]] GpuContext& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return lane_.stream.get(); }
  /// A word that kernels leave at 0.
  [[nodiscard]] std::uint32_t* tickets() const { return lane_.tickets(); }

  /// Calls `fill` for consecutive chunks of the load's units. The last is left in flight, so that
  /// what follows is queued while it runs. `kernel` is the one whose times say most.
  void run(const AnyKernel& kernel, const Load& load,
           const std::function<void(Chunk&, Range)>& fill);

  /// Queues a few microseconds of work behind the chunks in flight.
  void follow_with(Chunk chunk);

  /// Until all that is queued is done.
  void wait();

  /// Throws a device error unless the call, and the GPU, are sound.
  void check(cudaError_t status, std::string_view doing);
  [[nodiscard]] cudaError_t last_failure() const { return last_failure_; }

  Usage& usage() { return usage_; }
  [[nodiscard]] const Usage& usage() const { return usage_; }

 private:
  struct InFlight {
    const char* name;
    Plan* plan;
    Plan::Chunk chunk;
  };

  void queue(Chunk& chunk);
  /// Beside this job's chunks in flight.
  [[nodiscard]] bool has_room_for(const Plan::Chunk& chunk) const;

  GpuContext& gpu_;
  const Lane& lane_;
  std::map<const void*, Plan> plans_;
  std::vector<InFlight> in_flight_;
  cudaError_t last_failure_ = cudaSuccess;
  Usage usage_;
};

}  // namespace voxseg::cuda
