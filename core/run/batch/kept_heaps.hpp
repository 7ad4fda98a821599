#pragma once

#include <mutex>

namespace voxseg::run {

/// Lets every thread of the process keep its emptied heaps, and not only the 64 MiB of
/// `keep_freed_buffers`. The kernel would clear them anew for each item of a batch.
class KeptHeaps {
 public:
  /// After the first false, they are given back and never kept again.
  void keep_if(bool has_room);

 private:
  std::mutex mutex_;
  bool has_lacked_room_ = false;
};

}  // namespace voxseg::run
