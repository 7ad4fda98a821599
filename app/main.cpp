#include <cstdlib>
#include <iostream>

#include "app/commands.hpp"
#include "app/interrupts.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/io/jobs.hpp"

namespace voxseg::app {
namespace {

int run_command(int argc, char** argv, spdlog::logger& log, Console& console) {
  io::PendingOutputs outputs;
  const InterruptWatcher watcher(outputs);
  Context context{log, outputs, console};
  if (const auto invocation = parse_command_line(argc, argv)) {
    if (invocation->config) outputs.protect(*invocation->config);
    log.set_level(invocation->log_level);
    if (!log.should_log(spdlog::level::info)) console.hide_progress();
    with_threads(invocation->threads, [&] {
      std::visit([&](const auto& command) { run(command, context); }, invocation->command);
    });
  }
  // A reader that has seen enough, such as head, is no failure.
  if (!(std::cout << std::flush) && errno != EPIPE) {
    throw Error(Fault::output, "standard output",
                "it cannot be written (" + io::system_message() + ")",
                "Check where it is redirected to");
  }
  return context.has_findings ? 1 : 0;
}

/// The one place where an error becomes a message and an exit code.
int run_program(int argc, char** argv) {
  const auto console = std::make_shared<Console>();
  spdlog::logger log("", console);
  try {
    return run_command(argc, argv, log, *console);
  } catch (const Error& error) {
    log.error("{}", error.what());
    return static_cast<int>(error.fault());
  } catch (const std::bad_alloc&) {
    log.error("{}", out_of_memory().what());
  } catch (const std::exception& error) {
    log.error("{}", refused_by_system(error).what());
  }
  return static_cast<int>(Fault::input);
}

}  // namespace
}  // namespace voxseg::app

int main(int argc, char** argv) {
  if (argc == 2 && argv[1] == voxseg::io::kWorkerArgument) {
    voxseg::io::serve_jobs();
    return 0;
  }
  // One stream needs one queue, and CUDA starts a quarter sooner without the other seven.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  return voxseg::app::run_program(argc, argv);
}
