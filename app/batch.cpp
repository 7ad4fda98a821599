#include "core/run/batch/batch.hpp"

#include <iostream>

#include "app/commands.hpp"
#include "core/base/error.hpp"
#include "core/run/options/table.hpp"

namespace voxseg::app {
namespace {

std::string outcome_of(const run::ItemEnd& end) {
  using Way = run::ItemEnd::Way;
  if (end.way == Way::done) return fmt::format("done in {:.2f} s", end.seconds);
  return end.way == Way::failed ? "failed" : "skipped";
}

run::Tally run_with_progress(run::Batch& batch, spdlog::logger& log, Console& console) {
  Progress progress(console, "items");
  return batch.run([&](const run::ItemEnd& end, const run::Tally& tally) {
    const std::string left = progress.update(tally.ended(), tally.items, tally.skipped);
    log.log(console.shows_progress() ? spdlog::level::debug : spdlog::level::info,
            "{}/{} {}: {}{}{}", tally.ended(), tally.items, end.item.name, outcome_of(end),
            left.empty() ? "" : "; ", left);
  });
}

int run_batch(const run::BatchRequest& request, run::Context& context, Console& console) {
  if (request.items.empty() && !request.list)
    throw Error(Fault::usage, "", "an item, or --list, is required", "See 'voxseg batch --help'");
  run::Batch batch(request, context);
  if (request.only_merges) return batch.write_summaries() > 0 ? kHasFindings : 0;

  const run::Tally tally = run_with_progress(batch, context.log, console);
  std::cout << fmt::format("{} done, {} skipped as finished, {} failed\n", tally.done,
                           tally.skipped, tally.failed);
  batch.write_summaries();
  if (tally.has_internal_fault) return static_cast<int>(Fault::internal);
  return tally.failed > 0 ? kHasFindings : 0;
}

}  // namespace

Command batch_command() {
  const auto request = std::make_shared<run::BatchRequest>();
  return {
      "batch",
      "Segment many subjects, and tabulate their volumes",
      {"scans/*.nii.gz --preset brain -o results", "--list subjects.csv --shard 0/4 -o results"},
      run::batch_options(*request),
      [request](run::Context& context, Console& console) {
        return run_batch(*request, context, console);
      }};
}

}  // namespace voxseg::app
