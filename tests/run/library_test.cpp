// What the command line cannot bring about here: a fault of our own, the choice of a GPU, and
// calls with different numbers of threads.
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <future>
#include <latch>

#include "core/base/parallel.hpp"
#include "core/base/thread_limit.hpp"
#include "core/io/text.hpp"
#include "core/run/batch/batch.hpp"
#include "core/run/json.hpp"
#include "core/run/phantom_files.hpp"
#include "core/run/recipe_choice.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Fails as the item "bad" says that it was read.
class FaultySink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (message.logger_name == "bad" && message.level == spdlog::level::info)
      throw std::logic_error("planted");
  }
  void flush_() override {}
};

}  // namespace

TEST_CASE("auto takes the device that scripts/bench found faster") {
  const auto takes_gpu = [](Extent extent, std::optional<run::Preset> preset, std::size_t jobs = 1,
                            int threads = 16) {
    run::SegmentRequest request;
    if (preset) apply_preset(*preset, request);
    SharedAtlas atlas;
    const auto recipe = choose_recipe(request, 1, 0, std::nullopt, atlas);
    const auto classes = static_cast<std::size_t>(recipe->options().fit.classes);
    return run::repays_gpu(recipe->cpu_seconds({Grid{extent}, 1, 2, classes}), jobs, threads);
  };
  const Extent ct{512, 512, 76};
  const Extent brain{181, 217, 181};
  CHECK_FALSE(takes_gpu(ct, {}));
  CHECK_FALSE(takes_gpu(ct, run::Preset::ct));
  CHECK_FALSE(takes_gpu(brain, {}));
  CHECK_FALSE(takes_gpu({32, 32, 32}, {}, 200));
  CHECK(takes_gpu(ct, run::Preset::ct, 1, 2));
  CHECK(takes_gpu({512, 512, 608}, {}));
  CHECK(takes_gpu({512, 512, 608}, run::Preset::ct));
  CHECK(takes_gpu(ct, {}, 200));
  CHECK(takes_gpu(brain, run::Preset::brain));
}

TEST_CASE("a call's threads bound no other call, and a program's bound all") {
  std::latch has_begun(1);
  std::latch may_end(1);
  const std::future<void> other = std::async(std::launch::async, [&] {
    with_threads(1, [&] {
      has_begun.count_down();
      may_end.wait();
    });
  });
  has_begun.wait();
  const int more_than_cores = available_threads() + 2;
  with_threads(more_than_cores, [&] { CHECK(current_threads() == more_than_cores); });
  may_end.count_down();

  with_threads_for_process(1, [] { with_threads(3, [] { CHECK(current_threads() == 1); }); });
}

TEST_CASE("a batch records a fault of our own, and goes on") {
  const io::Path folder =
      std::filesystem::temp_directory_path() / fmt::format("voxseg-test-{}", getpid());
  create_directory(folder);
  io::PendingOutputs outputs;
  spdlog::logger log("", std::make_shared<FaultySink>());
  run::Context context{log, outputs};
  run::BatchRequest request;
  request.each.output = folder / "out";
  request.each.device.kind = run::DeviceKind::cpu;
  for (const char* name : {"bad.nii", "good.nii", "other.nii"}) {
    run::PhantomRequest phantom;
    phantom.output = request.items.emplace_back(folder / name);
    phantom.options.extent = {20, 20, 10};
    write_phantom(phantom, context);
  }
  log.set_level(spdlog::level::debug);
  // A logger hands what its sinks throw to this. It throws what a slip with JSON would.
  log.set_error_handler([](const std::string& text) { run::Json(text).push_back(1); });

  run::Batch batch(request, context);
  const run::Tally tally = batch.run([](const run::ItemEnd&, const run::Tally&) {});
  CHECK(tally.done == 2);
  CHECK(tally.failed == 1);
  CHECK(tally.has_internal_fault);
  CHECK(batch.write_summaries() == 1);
  const std::string failures = io::read_text_file(folder / "out/failures.tsv");
  CHECK(failures.find("bad.nii: this is a fault in voxseg") != std::string::npos);
  remove_all(folder);
}

}  // namespace voxseg::test
