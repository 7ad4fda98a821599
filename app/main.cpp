#include <cstdlib>
#include <iostream>

#include "app/cli/command_line.hpp"
#include "app/interrupts.hpp"
#include "core/base/buffer.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/base/thread_limit.hpp"

namespace voxseg::app {
namespace {

int run_command(int argc, char** argv, spdlog::logger& log, Console& console) {
  io::PendingOutputs outputs;
  const InterruptWatcher watcher(outputs);
  run::Context context{log, outputs};
  int code = 0;
  if (const auto invocation = parse_command_line(argc, argv)) {
    const General& general = invocation->general;
    if (general.config) outputs.protect(*general.config);
    if (general.is_quiet) log.set_level(spdlog::level::err);
    if (general.is_verbose) log.set_level(spdlog::level::debug);
    if (general.is_quiet && general.is_verbose) log.warn("--quiet has no effect beside --verbose");
    if (!log.should_log(spdlog::level::info)) console.hide_progress();
    // One job needs one hardware queue, and CUDA starts a quarter sooner without the other seven.
    if (invocation->command != "batch") setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
    keep_freed_buffers();
    with_threads_for_process(general.threads.value_or(available_threads()),
                             [&] { code = invocation->action(context, console); });
  }
  // A reader that has seen enough, such as head, is no failure.
  if (!(std::cout << std::flush) && errno != EPIPE) {
    throw Error(Fault::output, "standard output",
                "it cannot be written (" + io::system_message() + ")",
                "Check where it is redirected to");
  }
  return code;
}

/// The one place where an error becomes a message and an exit code.
int run_program(int argc, char** argv) {
  const auto console = std::make_shared<Console>();
  spdlog::logger log("", console);
  try {
    return run_command(argc, argv, log, *console);
  } catch (...) {
    const Error error = caught_error();
    log.error("{}", error.what());
    return error.exit_code();
  }
}

}  // namespace
}  // namespace voxseg::app

int main(int argc, char** argv) {
  return voxseg::app::run_program(argc, argv);
}
