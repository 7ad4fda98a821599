#include "core/api/guard.hpp"

#include <future>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"

namespace voxseg::api {

void run_guarded(int threads, const std::function<bool()>& should_stop,
                 const std::function<void()>& work) {
  try {
    Stop stop;
    if (!should_stop) return with_threads(threads, work);
    std::future<void> done =
        std::async(std::launch::async, [&] { with_threads(threads, work, &stop); });
    while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      if (!should_stop()) continue;
      stop.request();
      done.wait();
      throw Stopped();
    }
    done.get();
  } catch (const Stopped&) {
    throw;
  } catch (...) {
    throw caught_error();
  }
}

}  // namespace voxseg::api
