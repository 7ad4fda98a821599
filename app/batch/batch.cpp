#include <atomic>
#include <future>
#include <iostream>
#include <set>

#include "app/batch/bids.hpp"
#include "app/batch/memory_budget.hpp"
#include "app/batch/records.hpp"
#include "app/batch/summary.hpp"
#include "app/segment.hpp"
#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/io/folder.hpp"
#include "core/io/memory.hpp"
#include "core/io/model_file.hpp"
#include "core/view/palette.hpp"

namespace voxseg::app {
namespace {

std::vector<Item> gather_items(const BatchCommand& batch, spdlog::logger& log) {
  std::vector<Item> items;
  const auto add = [&](const std::vector<Item>& more) {
    items.insert(items.end(), more.begin(), more.end());
  };
  for (const io::Path& path : batch.items)
    add(is_bids_dataset(path) ? bids_items(path, batch.each.preset)
                              : std::vector{Item{"", {path}}});
  if (batch.list) add(read_list(*batch.list, log));
  name_items(items, batch, log);
  return items;
}

bool is_bids(const BatchCommand& batch) {
  return std::ranges::any_of(batch.items, is_bids_dataset);
}

/// One item's labels must not become another's input, nor a table replace the list.
void check_inputs_survive(const std::vector<Item>& items, const BatchCommand& batch) {
  std::vector<io::Path> outputs;
  std::vector<io::Path> inputs;
  for (const char* name :
       {"volumes.tsv", "failures.tsv", "index.html", "labels.txt", "labels.ctbl", "dseg.tsv"})
    outputs.push_back(batch.each.output / name);
  if (batch.list) inputs.push_back(*batch.list);
  for (const Item& item : items) {
    const SegmentCommand command = command_for(item, batch);
    std::ranges::copy(outputs_of(command, command.further), std::back_inserter(outputs));
    std::ranges::copy(item.inputs, std::back_inserter(inputs));
    if (item.mask) inputs.push_back(*item.mask);
    std::ranges::copy(item.priors, std::back_inserter(inputs));
  }
  io::check_not_inputs(outputs, inputs);
}

/// Takes a shard's items through a few threads, each of which does one item at a time. While one
/// runs its passes on the GPU, the others do their work on the host.
class Runner {
 public:
  Runner(const BatchCommand& batch, std::vector<const Item*> items, Context& context)
      : batch_(batch),
        items_(std::move(items)),
        context_(context),
        devices_(batch.each.device, items_.size(), context.log),
        memory_(batch.max_memory_bytes.value_or(static_cast<std::size_t>(io::memory_limit() / 4))),
        progress_(context.console, "items") {}

  /// Returns how many failed.
  std::size_t run() {
    if (batch_.each.device.kind == DeviceKind::cuda) devices_.start(0);
    keep_freed_buffers();
    const int threads = current_threads();
    const std::size_t lanes = static_cast<std::size_t>(threads) +
                              std::max<std::size_t>(batch_.each.device.indices.size(), 1);
    std::vector<std::future<void>> running;
    while (running.size() < std::min(lanes, items_.size())) {
      running.push_back(std::async(std::launch::async, [=, this] {
        with_threads(threads, [&] {
          for (std::size_t i = next_++; i < items_.size(); i = next_++) attempt(*items_[i]);
        });
      }));
    }
    for (std::future<void>& lane : running) lane.get();
    context_.console.show("");
    if (batch_.each.device.kind == DeviceKind::cuda) devices_.await();
    std::cout << fmt::format("{} done, {} skipped as finished, {} failed\n",
                             finished_ - skipped_ - failed_, skipped_, failed_);
    return failed_;
  }

 private:
  /// Returns false if there was nothing to do.
  bool segment_item(const Item& item, Context& context) {
    const io::Path& folder = batch_.each.output;
    io::make_folder(folder / item.folder);
    const SegmentCommand command = command_for(item, batch_);
    std::optional<MemoryBudget::Share> share;  // It must outlast the job's buffers.
    SegmentJob job(command, devices_, context);
    Json record = record_of(item, command, job.labelling().subject());
    if (!batch_.force && is_finished(folder, item, command, record)) return false;

    warn_of_earlier_outputs(folder, item, command, context.log);
    share.emplace(memory_, job.peak_bytes());
    Json report;
    const Segmentation result = job.run(report);
    for (const auto& [name, digest] : context.outputs.digests()) record["files"][name] = digest;
    report["item"] = record;
    job.labelling().commit(result, report);
    return true;
  }

  void attempt(const Item& item) {
    const Stopwatch watch;
    spdlog::logger log(item.name, context_.log.sinks().front());
    const spdlog::level::level_enum level = context_.log.level();
    log.set_level(level == spdlog::level::info ? spdlog::level::warn : level);
    std::optional<Error> failure;
    bool is_new = false;
    try {
      io::PendingOutputs outputs(context_.outputs, io::PendingOutputs::Digests::kept);
      Context context{log, outputs, context_.console};
      is_new = concerning(item.inputs.front(), [&] { return segment_item(item, context); });
      forget_failure(batch_.each.output, item);
    } catch (const Error& error) {
      failure = error;
    } catch (const std::exception& error) {
      failure = refused_by_system(error).about(item.inputs.front());
    }
    if (failure) record_failure(item, *failure, log);

    const std::lock_guard lock(mutex_);
    failed_ += failure ? 1 : 0;
    skipped_ += failure || is_new ? 0 : 1;
    const std::string left = progress_.update(++finished_, items_.size(), skipped_);
    const std::string outcome =
        is_new ? fmt::format("done in {:.2f} s", watch.seconds()) : "skipped";
    context_.log.log(context_.console.shows_progress() ? spdlog::level::debug : spdlog::level::info,
                     "{}/{} {}: {}{}{}", finished_, items_.size(), item.name,
                     failure ? "failed" : outcome, left.empty() ? "" : "; ", left);
  }

  /// What is not the item's own fault ends the batch: a GPU that did not start, or a full disk.
  void record_failure(const Item& item, const Error& failure, spdlog::logger& log) {
    try {
      if (failure.fault() == Fault::device) devices_.await();
      log.error("{}", failure.what());
      io::PendingOutputs outputs(context_.outputs, io::PendingOutputs::Digests::none);
      note_failure(batch_.each.output, item, failure.what(), outputs);
    } catch (const Error&) {
      next_ = items_.size();
      throw;
    }
  }

  const BatchCommand& batch_;
  std::vector<const Item*> items_;
  Context& context_;
  DevicePool devices_;
  MemoryBudget memory_;
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  Progress progress_;
  std::size_t finished_ = 0;
  std::size_t skipped_ = 0;
  std::size_t failed_ = 0;
};

/// Each shard writes these for all items, in turn, so the last one leaves them complete. Returns
/// how many items have no results.
std::size_t write_summaries(const std::vector<Item>& items, const BatchCommand& batch,
                            io::PendingOutputs& outputs) {
  const io::Path& folder = batch.each.output;
  const io::Descriptor lock = io::lock_file(state_folder(folder) / "lock");
  const std::vector<ItemResult> results = collect_results(items, batch);
  std::map<int, std::string> names;
  for (const ItemResult& result : results) {
    for (const ClassSummary& row : result.classes) {
      // A label that means different tissues in different items gets no name.
      if (std::string& name = names.emplace(row.label, row.name).first->second; name != row.name)
        name.clear();
    }
  }
  if (batch.only_merges && names.empty()) {
    throw Error(Fault::input, folder, "it has no results for these items with these options",
                "Give --merge with the command that the shards ran");
  }
  outputs.write(folder / "volumes.tsv", {volumes_table(results)});
  outputs.write(folder / "failures.tsv", {failures_table(results)});
  outputs.write(folder / "index.html", {index_page(results, batch.previews)});
  for (const io::Path name : {"labels.txt", "labels.ctbl", "dseg.tsv"}) {
    if (name != "dseg.tsv" || is_bids(batch))
      outputs.write(folder / name, {view::colour_table(names, name)});
  }
  outputs.commit();
  return static_cast<std::size_t>(std::ranges::count_if(
      results, [](const ItemResult& result) { return result.classes.empty(); }));
}

}  // namespace

void run(const BatchCommand& batch, Context& context) {
  const io::Path& folder = batch.each.output;
  // A wrong model would fail every item alike.
  if (std::vector<std::string> warnings; batch.each.model)
    io::read_model(*batch.each.model, warnings);
  const std::vector<Item> items = gather_items(batch, context.log);
  check_inputs_survive(items, batch);
  io::make_folder(folder);
  if (is_bids(batch)) describe_derivatives(folder, context.outputs);
  io::make_folder(state_folder(folder));

  std::vector<const Item*> own;
  std::set<io::Path> folders{folder, state_folder(folder)};
  for (std::size_t i = batch.shard; i < items.size(); i += batch.shards) {
    own.push_back(&items[i]);
    folders.insert(folder / items[i].folder);
  }
  for (const io::Path& each : folders) io::remove_abandoned(each);
  const std::size_t failed = batch.only_merges ? 0 : Runner(batch, std::move(own), context).run();
  const std::size_t missing = write_summaries(items, batch, context.outputs);
  context.has_findings = (batch.only_merges ? missing : failed) > 0;
  if (batch.only_merges && missing > 0)
    context.log.error(
        "{} of the {} items have failed, or are not done with these options; see index.html",
        missing, items.size());
  context.log.info("see {}", (folder / "index.html").string());
}

}  // namespace voxseg::app
