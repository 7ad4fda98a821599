// What the jobs on one GPU share.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <vector>

#include "core/device/budget.hpp"
#include "core/device/device.hpp"
#include "cuda/runtime/gpu.hpp"
#include "cuda/runtime/kernel.hpp"
#include "cuda/runtime/runtime.hpp"
#include "cuda/runtime/traffic.hpp"

namespace voxseg::cuda {

/// A job's stream, and the memory that goes with it. Pinning is slow, so the next job takes it
/// over.
struct Lane {
  /// Voxels cross the bus in pieces of this size. One is on its way while the host fills or empties
  /// the other of two pinned slots.
  static constexpr std::size_t kSlotBytes = std::size_t{4} << 20;
  static constexpr std::size_t kCounters = 1 << 17;

  Lane();

  [[nodiscard]] char* slot(std::size_t piece) const {
    return pinned.get() + piece % 2 * kSlotBytes;
  }
  [[nodiscard]] Counter* published() const {
    return reinterpret_cast<Counter*>(pinned.get() + 2 * kSlotBytes);
  }
  [[nodiscard]] char* staged() const { return on_gpu.get(); }
  /// These and the tickets, which follow them, are 0 between operations.
  [[nodiscard]] Counter* counters() const {
    return reinterpret_cast<Counter*>(on_gpu.get() + kSlotBytes);
  }
  [[nodiscard]] std::uint32_t* tickets() const {
    return reinterpret_cast<std::uint32_t*>(counters() + kCounters);
  }

  OwnStream stream = create_stream();
  /// For each chunk in flight.
  struct Marks {
    Event started = create_event();
    Event finished = create_event();
  };
  std::array<Marks, 32> marks;
  PinnedMemory<char> pinned;
  DeviceMemory<char> on_gpu;
};

class GpuContext final : public Device {
 public:
  GpuContext(int index, const GpuOptions& options);

  [[nodiscard]] std::string name() const override { return gpu_name(index_); }
  [[nodiscard]] bool is_lost() const override { return health_.is_lost(); }
  [[nodiscard]] std::unique_ptr<Queue> open(const Demand& demand, std::size_t limit_bytes) override;
  void release_memory() override;

  [[nodiscard]] const GpuOptions& options() const { return options_; }
  [[nodiscard]] std::size_t multiprocessors() const { return multiprocessors_; }
  /// That a block may ask for.
  [[nodiscard]] std::size_t most_shared_bytes() const { return most_shared_bytes_; }
  /// That the kernels were compiled for, such as 90. The GPU's own may be later.
  [[nodiscard]] int architecture() const { return architecture_; }
  /// Steps (core/device/cost.hpp) that it can be trusted to do.
  [[nodiscard]] double nominal_steps_per_ms() const;

  /// How many blocks of the kernel the GPU holds at once. Asking loads the kernel, which would
  /// otherwise happen in its first launch and be timed with it.
  std::size_t resident_blocks(const AnyKernel& kernel);

  // For its streams.

  /// Makes it the calling thread's present GPU.
  void select() { health_.check(cudaSetDevice(index_), "starting the GPU"); }
  Health& health() { return health_; }
  /// Null on a GPU without memory pools.
  [[nodiscard]] cudaMemPool_t pool() const { return pool_.get(); }
  /// Whether it keeps so many bytes that no job uses, even if other jobs take some meanwhile.
  bool pool_has_room(std::size_t bytes);
  /// In bytes.
  Budget& memory() { return memory_; }
  Traffic& traffic() { return traffic_; }
  std::unique_ptr<Lane> take_lane();
  void return_lane(std::unique_ptr<Lane> lane);

 private:
  /// What jobs may take now: the free memory, and what the pool keeps.
  std::size_t usable_bytes();
  /// 0 without a pool.
  std::size_t pool_bytes(cudaMemPoolAttr which);

  int index_;
  GpuOptions options_;
  Budget memory_{0};
  Traffic traffic_;
  std::size_t multiprocessors_;
  std::size_t most_shared_bytes_;
  int architecture_ = 0;
  Health health_;
  Pool pool_;
  std::mutex mutex_;
  std::map<std::pair<const void*, std::size_t>, std::size_t> resident_blocks_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
};

}  // namespace voxseg::cuda
