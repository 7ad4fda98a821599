#pragma once

#include <list>

#include "cuda/runtime/launcher.hpp"

namespace voxseg::cuda {

/// A stream's memory on the GPU. The driver serves all threads in turn, so a block that is given
/// back is kept for the next of its size, while all together stay within the limit.
class StreamMemory {
 public:
  /// Waits until the GPU has so many bytes for it.
  StreamMemory(GpuContext& gpu, std::size_t limit) : share_(gpu.memory(), limit), limit_(limit) {}

  /// It must not outlive this.
  std::shared_ptr<char> allocate(Launcher& launcher, std::size_t bytes);

  /// In the stream's order.
  void free_idle();

 private:
  struct Free {
    /// Null for memory that is no pool's.
    cudaStream_t stream;
    void operator()(char* memory) const;
  };
  struct Block {
    std::size_t bytes;
    std::unique_ptr<char, Free> memory;
  };

  Budget::Share share_;
  std::size_t limit_;
  std::size_t taken_ = 0;
  std::list<Block> used_;
  std::list<Block> idle_;
};

}  // namespace voxseg::cuda
