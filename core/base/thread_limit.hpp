#pragma once

#include <functional>

namespace voxseg {

/// `with_threads` for a program that owns its process. Meanwhile, all loops of the process share
/// those threads, as a batch's items must.
void with_threads_for_process(int threads, const std::function<void()>& work);

}  // namespace voxseg
