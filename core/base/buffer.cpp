#include "core/base/buffer.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <new>

#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20;

}  // namespace

void* allocate_bulk(std::size_t bytes) {
  constexpr std::size_t kCacheLine = 64;
  const bool huge = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePage : kCacheLine, bytes) != 0) throw std::bad_alloc();
  // Touching a volume page by page costs more than a pass over it. The advice may be declined.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void keep_freed_buffers() {
#ifdef __GLIBC__
  // The size of a thread's heap. Old versions of glibc decline so high a threshold.
  constexpr int kHeapBytes = 64 << 20;
  if (mallopt(M_MMAP_THRESHOLD, kHeapBytes - 2 * kHugePage) != 0)
    mallopt(M_TRIM_THRESHOLD, kHeapBytes);
  // The heap keeps the advice, so small arrays get huge pages too.
  const Buffer<char> advised(kHeapBytes / 2);
#endif
}

void map_ahead([[maybe_unused]] std::span<char> memory) {
#ifdef MADV_POPULATE_WRITE
  // Smaller ones do not start at a page. Kernels before 5.14 decline.
  if (memory.size() >= kHugePage) madvise(memory.data(), memory.size(), MADV_POPULATE_WRITE);
#endif
}

void map_in_parallel(std::span<char> memory) {
  for_pieces(memory.size(), kHugePage,
             [&](Range piece) { map_ahead(memory.subspan(piece.begin, piece.size())); });
}

}  // namespace voxseg
