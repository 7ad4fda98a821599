#pragma once

#include <functional>

namespace voxseg::api {

/// Runs a call's work on its own threads. Whatever that throws becomes an Error, but for `Stopped`.
void run_guarded(int threads, const std::function<bool()>& should_stop,
                 const std::function<void()>& work);

}  // namespace voxseg::api
