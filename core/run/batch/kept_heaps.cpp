#include "core/run/batch/kept_heaps.hpp"

#include <malloc.h>

namespace voxseg::run {

void KeptHeaps::keep_if(bool has_room) {
  const std::lock_guard lock(mutex_);
  if (has_lacked_room_) return;
  has_lacked_room_ = !has_room;
#ifdef __GLIBC__
  // An empty heap stays if the padding is as large as a heap. The other padding is glibc's default.
  constexpr int kHeapBytes = 64 << 20;
  constexpr int kUsualBytes = 128 << 10;
  mallopt(M_TOP_PAD, has_room ? kHeapBytes : kUsualBytes);
  if (!has_room) malloc_trim(0);
#endif
}

}  // namespace voxseg::run
