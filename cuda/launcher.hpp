#pragma once

#include <cstddef>
#include <functional>

#include "core/backend.hpp"
#include "core/schedule/planner.hpp"
#include "cuda/kernels.hpp"
#include "cuda/runtime.hpp"

namespace voxseg::cuda {

/// Rows of bytes in host or device memory, `pitch` bytes apart.
template <class Byte>
struct Pitched {
  Byte* start;
  std::size_t pitch;
};

/// The one way to the GPU. It keeps a single chunk of work in flight, sized by a Planner from the
/// chunk before, and checks and times each.
class Launcher {
 public:
  /// Puts work into the chunk in flight. Only `run` hands one out, so no work escapes the budget.
  class Queue {
   public:
    /// `blocks` blocks of kBlockThreads.
    template <class Arguments>
    void launch(Kernel<Arguments> kernel, std::size_t blocks, std::size_t shared_bytes,
                Arguments& arguments) {
      launch(kernel.name, kernel.entry, blocks, shared_bytes, &arguments);
    }
    void copy_rows(Pitched<void> to, Pitched<const void> from, std::size_t width, std::size_t rows);
    void zero(void* memory, std::size_t bytes);

   private:
    friend class Launcher;
    Queue(cudaStream_t stream, bool kernels_overlap)
        : stream_(stream), kernels_overlap_(kernels_overlap) {}
    void launch(const char* name, const void* entry, std::size_t blocks, std::size_t shared_bytes,
                void* arguments);

    cudaStream_t stream_;
    bool kernels_overlap_;
    std::uint64_t launches_ = 0;
  };

  Launcher(int device, double budget_ms);

  /// Makes this launcher's GPU the calling thread's current one.
  void select() const;

  [[nodiscard]] std::size_t multiprocessors() const { return multiprocessors_; }

  /// How many blocks of the kernel the GPU holds at once. Asking loads the kernel, which would
  /// otherwise happen in its first launch and be timed with it.
  [[nodiscard]] std::size_t resident_blocks(const void* entry, std::size_t shared_bytes) const;

  /// A planner for one kind of work, with this launcher's budget.
  [[nodiscard]] Planner planner(std::size_t least_units) const { return {budget_ms_, least_units}; }

  /// Calls `enqueue` for consecutive chunks of [0, units), and waits for each.
  void run(const char* name, Planner& planner, std::size_t units,
           const std::function<void(Queue&, Range)>& enqueue);

  [[nodiscard]] const LaunchRecord& record() const { return record_; }
  void reset_record() { record_ = {}; }

 private:
  int device_;
  double budget_ms_;
  std::size_t multiprocessors_ = 0;
  /// See `await_previous_kernel` in cuda/warp.cuh.
  bool kernels_overlap_ = false;
  Stream stream_;
  Event started_;
  Event finished_;
  LaunchRecord record_;
};

}  // namespace voxseg::cuda
