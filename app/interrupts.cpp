#include "app/interrupts.hpp"

namespace voxseg::app {
namespace {

/// Wakes the watcher. Nothing sends it otherwise, and by default it does nothing.
constexpr int kWakeSignal = SIGURG;

}  // namespace

InterruptWatcher::InterruptWatcher(io::PendingOutputs& outputs) {
  sigemptyset(&signals_);
  sigaddset(&signals_, kWakeSignal);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    // What nohup or a shell has set to be ignored stays so.
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      sigaddset(&signals_, signal);
    }
  }
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  // These would kill in mid-write. Ignored, they become errors of the write.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  thread_ = std::thread([this, &outputs] { watch(outputs); });
}

InterruptWatcher::~InterruptWatcher() {
  finished_ = true;
  pthread_kill(thread_.native_handle(), kWakeSignal);
  thread_.join();
}

void InterruptWatcher::watch(io::PendingOutputs& outputs) {
  int signal = kWakeSignal;
  while (signal == kWakeSignal) {
    if (finished_ || sigwait(&signals_, &signal) != 0) return;
  }
  const auto frozen = outputs.abandon();
  // Dying of the signal, not exiting, tells a calling shell loop to stop too.
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  std::raise(signal);
  // A container's first process is immune to its own signals.
  std::_Exit(128 + signal);
}

}  // namespace voxseg::app
