#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>

#include "core/backend.hpp"
#include "core/schedule/planner.hpp"
#include "cuda/gpu.hpp"
#include "cuda/kernels.hpp"
#include "cuda/runtime.hpp"

namespace voxseg::cuda {

/// What has gone wrong on a GPU. Its launchers, on any thread, report every status here.
class Health {
 public:
  void inject(InjectedFault fault);

  /// Throws a device error unless the call, and the GPU, are sound.
  void check(cudaError_t status, std::string_view doing);

  /// The same before an allocation or a chunk, which is where an injected fault strikes.
  void check_next_step(std::string_view doing);

  /// Whether memory has run out since the last call, and nothing worse has happened.
  bool take_shortage() { return short_of_memory_.exchange(false) && lost_ == cudaSuccess; }

 private:
  cudaError_t injected_ = cudaSuccess;
  std::atomic<std::int64_t> steps_to_fault_ = -1;
  std::atomic<bool> short_of_memory_ = false;
  /// Only a new process gets a GPU back after any other error.
  std::atomic<cudaError_t> lost_ = cudaSuccess;
};

/// Rows of bytes in host or device memory, `pitch` bytes apart.
template <class Byte>
struct Pitched {
  Byte* start;
  std::size_t pitch;
};

/// The one way to the GPU. It keeps a single chunk of work in flight, sized by a Planner from the
/// chunk before, and checks and times each. A second one, on another thread, may copy meanwhile.
class Launcher {
 public:
  /// Puts kernels into the chunk in flight. Only `run` hands one out, so none escapes the budget.
  class Queue {
   public:
    /// `blocks` blocks of kBlockThreads.
    template <class Arguments>
    void launch(Kernel<Arguments> kernel, std::size_t blocks, Arguments& arguments) {
      launch(kernel.name, kernel.entry, blocks, kernel.shared_bytes, &arguments);
    }

   private:
    friend class Launcher;
    explicit Queue(Launcher& launcher) : launcher_(launcher) {}
    void launch(const char* name, const void* entry, std::size_t blocks, std::size_t shared_bytes,
                void* arguments);

    Launcher& launcher_;
    std::uint64_t launches_ = 0;
  };

  Launcher(int device, double budget_ms, Health& health);

  [[nodiscard]] std::size_t multiprocessors() const { return multiprocessors_; }
  /// That a block may ask for.
  [[nodiscard]] std::size_t most_shared_bytes() const { return most_shared_bytes_; }
  [[nodiscard]] bool has_tensor_cores() const { return architecture_ >= 80; }
  [[nodiscard]] std::size_t free_bytes() const;

  /// How many blocks of the kernel the GPU holds at once. Asking loads the kernel, which would
  /// otherwise happen in its first launch and be timed with it.
  [[nodiscard]] std::size_t resident_blocks(const void* entry, std::size_t shared_bytes) const;

  /// A planner for one kind of work, with this launcher's budget.
  [[nodiscard]] Planner planner(std::size_t least_units) const { return {budget_ms_, least_units}; }

  /// Calls `enqueue` for consecutive chunks of [0, units), and waits for each.
  void run(const char* name, Planner& planner, std::size_t units,
           const std::function<void(Queue&, Range)>& enqueue);

  /// Filled with zeros.
  template <class T>
  DeviceMemory<T> allocate(std::size_t count) {
    return DeviceMemory<T>(static_cast<T*>(allocate_bytes(count * sizeof(T)).release()));
  }
  /// Host memory that kernels can write. Pinning is slow, so every call gives the same while it is
  /// large enough.
  Counter* pinned_counters(std::size_t count);

  // These go in chunks too, in either direction.
  void zero(void* memory, std::size_t bytes);
  void copy(void* to, const void* from, std::size_t bytes);
  void copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width, std::size_t rows);

  /// Kernels need one.
  void record_in(LaunchRecord& record) { record_ = &record; }
  [[nodiscard]] LaunchRecord& record() const { return *record_; }

 private:
  /// Makes this launcher's GPU the calling thread's current one.
  void select() const;
  DeviceMemory<void> allocate_bytes(std::size_t bytes);

  int device_;
  double budget_ms_;
  Health& health_;
  std::size_t multiprocessors_ = 0;
  std::size_t most_shared_bytes_ = 0;
  /// That the kernels were compiled for, such as 90. The card's own may be later.
  int architecture_ = 0;
  Stream stream_;
  Event started_;
  Event finished_;
  PinnedMemory<Counter> pinned_;
  std::size_t pinned_count_ = 0;
  Planner zeroing_;
  Planner copying_;
  LaunchRecord* record_ = nullptr;
};

}  // namespace voxseg::cuda
