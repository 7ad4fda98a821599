#include "cuda/runtime/stream_memory.hpp"

#include <algorithm>
#include <bit>

#include "cuda/runtime/transfers.hpp"

namespace voxseg::cuda {

void StreamMemory::Free::operator()(char* memory) const {
  // cudaFree waits for all work on the GPU, so it keeps the stream's order too.
  warn_if_failed(stream != nullptr ? cudaFreeAsync(memory, stream) : cudaFree(memory),
                 "GPU memory");
}

void StreamMemory::free_idle() {
  for (const Block& block : idle_) taken_ -= block.bytes;
  idle_.clear();
}

std::shared_ptr<char> StreamMemory::allocate(Launcher& launcher, std::size_t bytes) {
  constexpr std::string_view kDoing = "allocating GPU memory";
  // Small blocks are made in few sizes, so that they fit again.
  constexpr std::size_t kSmallBytes = 1 << 16;
  bytes = bytes < kSmallBytes ? std::bit_ceil(std::max<std::size_t>(bytes, 512))
                              : divide_up(bytes, kClearedBytes) * kClearedBytes;
  GpuContext& gpu = launcher.gpu();
  launcher.check(gpu.health().next_step(), kDoing);
  auto block = std::ranges::find(idle_, bytes, &Block::bytes);
  if (block == idle_.end()) {
    if (taken_ + bytes > limit_) free_idle();
    void* memory = nullptr;
    // Only a pool that must grow keeps the driver for long.
    std::unique_lock<std::shared_mutex> slow;
    if (!gpu.pool_has_room(bytes)) slow = gpu.traffic().hold_up();
    const Free free{gpu.pool() != nullptr ? launcher.stream() : nullptr};
    launcher.check(free.stream != nullptr
                       ? cudaMallocFromPoolAsync(&memory, bytes, gpu.pool(), free.stream)
                       : cudaMalloc(&memory, bytes),
                   kDoing);
    block = idle_.insert(idle_.end(), {bytes, {static_cast<char*>(memory), free}});
    taken_ += bytes;
  }
  used_.splice(used_.end(), idle_, block);
  return {block->memory.get(),
          [this, block](char* /*memory*/) { idle_.splice(idle_.begin(), used_, block); }};
}

}  // namespace voxseg::cuda
