// The libraries that parse files abort, crash or loop on some damaged ones, so they run in worker
// processes. Only these load ITK and GDCM, which takes 15 ms.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string_view>
#include <vector>

#include "core/base/buffer.hpp"
#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// Starts with its first request, and again after a crash.
class Worker {
 public:
  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() { stop(); }

  /// Throws an input error if the handler threw, or did not survive.
  Buffer<char> ask(std::string_view request);

 private:
  void start();
  int stop();

  Descriptor socket_;
  pid_t process_ = 0;
};

/// Calls `body(worker, index)` in parallel for each index below `count`. If several throw, the
/// first index's exception goes on.
void for_each_with(std::vector<Worker>& workers, std::size_t count,
                   const std::function<void(Worker&, std::size_t)>& body);

/// The worker's side: answers requests until the program that started it has no more.
using Reply = std::function<void(std::string_view)>;
void serve(const std::function<void(std::string_view, const Reply&)>& handler);

/// In a worker: ends it if the present request takes much more time or memory than data of this
/// size can need.
void limit_request(double bytes);

/// In a worker: whether a library has printed that during the present request.
bool has_printed(std::string_view part);

/// The JPEG decoder makes up what it cannot decode, and only prints that it did.
inline bool decoder_made_up_pixels() {
  return has_printed("Corrupt JPEG") || has_printed("Premature end");
}

}  // namespace voxseg::io
