#include "core/base/thread_limit.hpp"

#include <tbb/global_control.h>

#include "core/base/parallel.hpp"

namespace voxseg {

void with_threads_for_process(int threads, const std::function<void()>& work) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  static_cast<std::size_t>(threads));
  with_threads(threads, work);
}

}  // namespace voxseg
