#pragma once

#include "core/device/slab.hpp"
#include "cuda/runtime/stream_memory.hpp"
#include "cuda/runtime/transfers.hpp"

namespace voxseg::cuda {

/// It serves the thread whose present GPU is the GPU. A thread that allocates becomes such a one,
/// so any may send a new table.
class GpuStream final : public Stream {
 public:
  /// Waits until the GPU has so many bytes for it.
  GpuStream(GpuContext& gpu, std::size_t bytes)
      : memory_(gpu, bytes), lane_(gpu.take_lane()), launcher_(gpu, *lane_) {}
  ~GpuStream() override;

  std::shared_ptr<char> allocate(std::size_t bytes) override {
    launcher_.gpu().select();
    return memory_.allocate(launcher_, bytes);
  }
  void clear(void* memory, std::size_t bytes) override;
  void copy(const Rows& rows, Direction direction) override;
  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override;
  std::int64_t* counters(std::size_t count) override;
  void finish(std::span<std::int64_t> counts) override;
  void wait() override { launcher_.wait(); }
  [[nodiscard]] bool ran_out_of_memory() const override;
  [[nodiscard]] Usage usage() const override { return launcher_.usage(); }

  Launcher& launcher() { return launcher_; }

 private:
  void queue_copy(void* to, const void* from, std::size_t bytes, Direction direction);
  /// Between the rows' voxels `piece` and the lane's staging on the GPU.
  void stage(Kernel<StagingArguments> kernel, const Rows& rows, Range piece, unsigned bits);
  void upload(const Rows& rows);
  void download(const Rows& rows);

  StreamMemory memory_;
  std::unique_ptr<Lane> lane_;
  Launcher launcher_;
  /// Where the lane's are too few.
  std::shared_ptr<char> more_counters_;
  /// An operation has begun and not finished, so the lane's counters may hold anything.
  bool is_counting_ = false;
};

/// For an operation's GPU form.
inline Launcher& launcher_of(const Slab& slab) {
  return dynamic_cast<GpuStream&>(*slab.stream).launcher();
}

}  // namespace voxseg::cuda
