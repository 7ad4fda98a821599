#include "core/run/batch/runner.hpp"

#include <atomic>
#include <future>

#include "core/base/error.hpp"
#include "core/base/limits.hpp"
#include "core/base/parallel.hpp"
#include "core/device/budget.hpp"
#include "core/run/batch/bids_derivatives.hpp"
#include "core/run/batch/changes.hpp"
#include "core/run/batch/joint_subject.hpp"
#include "core/run/batch/kept_heaps.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/segment.hpp"

namespace voxseg::run {
namespace {

std::size_t items_in(const std::vector<Visits>& subjects) {
  std::size_t count = 0;
  for (const Visits& visits : subjects) count += visits.size();
  return count;
}

class Runner {
 public:
  Runner(const BatchRequest& batch, std::vector<Visits> subjects, Context& context,
         const OnItem& on_item)
      : batch_(batch),
        subjects_(std::move(subjects)),
        context_(context),
        devices_(batch.each.device, items_in(subjects_), context.log),
        atlas_(batch.each.atlas_file),
        memory_(batch.max_memory_bytes.value_or(static_cast<std::size_t>(memory_limit() / 4))),
        on_item_(on_item),
        tally_{.items = items_in(subjects_)} {}

  Tally run() {
    if (batch_.each.device.kind == DeviceKind::cuda) devices_.start(0);
    std::vector<std::future<void>> running;
    while (running.size() < std::min(lanes_, subjects_.size())) {
      running.push_back(std::async(std::launch::async, [this] {
        with_threads(threads_, [&] {
          for (std::size_t i = next_++; i < subjects_.size(); i = next_++) attempt(subjects_[i]);
        });
      }));
    }
    for (std::future<void>& lane : running) lane.get();
    if (batch_.each.device.kind == DeviceKind::cuda) devices_.await();
    return tally_;
  }

 private:
  /// Returns false if there was nothing to do. Only one of several visits has a plan.
  bool segment_item(const Item& item, const VisitPlan* plan, Context& context) {
    if (const auto& fault = plan != nullptr ? plan->fault : item.fault) throw Error(*fault);
    for (const std::string& warning : item.warnings) context.warn("{}", warning);
    const io::Path& folder = batch_.each.output;
    io::make_folder(folder / item.folder);
    const SegmentRequest request = request_for(item, batch_);
    std::optional<Budget::Share> share;  // It must outlast the job's buffers.
    SegmentJob job(request, devices_, atlas_, context);
    Json record = record_of(item, request, job.labelling().subject());
    check_same_series(item, batch_, record);
    if (plan != nullptr ? plan->is_finished : !batch_.force && is_finished(item, batch_, record))
      return false;

    if (plan != nullptr) {
      follow(*plan, record, context);
    } else {
      heaps_.keep_if(fits_lane(job));
      share.emplace(memory_, job.peak_bytes());
    }
    const SubjectVisit* visit = plan != nullptr && plan->visit ? &*plan->visit : nullptr;
    Json report = Json::object();
    Segmentation result;
    const auto run = [&] { result = job.run(report, {}, visit); };
    // While every core has an item, threads that help each other only get in the way.
    const bool is_crowded = next_ + lanes_ <= subjects_.size() && fits_lane(job);
    is_crowded ? alone(run) : run();
    report_lesion_change(result, report);
    for (const auto& [path, fields] : bids_sidecars(item, request, result))
      path == request.report ? report.update(fields) : context.outputs.write(path, to_text(fields));
    for (const auto& [name, digest] : context.outputs.digests()) record["files"][name] = digest;
    keep_or_set_aside_outputs(item, batch_, record, context);
    report["item"] = record;
    job.labelling().commit(result, report);
    return true;
  }

  /// Whether every lane could hold such a job at once.
  [[nodiscard]] bool fits_lane(const SegmentJob& job) const {
    return job.peak_bytes() <= memory_.limit() / lanes_;
  }

  static void follow(const VisitPlan& plan, Json& record, Context& context) {
    if (inputs_digest(record) != inputs_digest(plan.record))
      throw input_error("it has changed while its subject was being fitted",
                        "Run the command again");
    record = plan.record;
    for (const std::string& warning : plan.warnings) context.warn("{}", warning);
  }

  void attempt(const Visits& visits) {
    Stopwatch watch;
    if (visits.size() == 1) return attempt(*visits.front(), nullptr, watch);
    heaps_.keep_if(false);
    const JointSubject subject(visits, {batch_, devices_, atlas_, memory_, context_});
    for (std::size_t i = 0; i < visits.size(); ++i, watch = {})
      attempt(*visits[i], &subject.plan(i), watch);
  }

  void attempt(const Item& item, const VisitPlan* plan, const Stopwatch& watch) {
    const std::shared_ptr<spdlog::logger> log = context_.log.clone(item.name);
    const spdlog::level::level_enum level = context_.log.level();
    log->set_level(level == spdlog::level::info ? spdlog::level::warn : level);
    std::optional<Error> failure;
    bool is_new = false;
    try {
      io::PendingOutputs outputs(context_.outputs, io::PendingOutputs::Digests::kept);
      // Each report has the batch's own warnings too, unless they would outgrow it.
      constexpr std::ptrdiff_t kMostShared = 20;
      const std::vector<std::string>& shared = context_.warnings;
      Context context{*log,
                      outputs,
                      {shared.begin(), shared.begin() + std::min(std::ssize(shared), kMostShared)}};
      is_new = concerning(item.inputs.front(), [&] { return segment_item(item, plan, context); });
      forget_failure(batch_.each.output, item);
    } catch (const Error& error) {
      failure = error;
    } catch (...) {
      failure = caught_error().about(item.inputs.front());
    }
    if (failure) record_failure(item, shown_error(item, *failure), *log);

    using Way = ItemEnd::Way;
    const Way way = failure ? Way::failed : (is_new ? Way::done : Way::skipped);
    const std::lock_guard lock(mutex_);
    ++(failure ? tally_.failed : (is_new ? tally_.done : tally_.skipped));
    if (failure && failure->fault() == Fault::internal) tally_.has_internal_fault = true;
    on_item_({item, way, watch.seconds()}, tally_);
  }

  /// What is not the item's own fault ends the batch: a GPU that did not start, or a full disk.
  void record_failure(const Item& item, const Error& failure, spdlog::logger& log) {
    try {
      if (failure.fault() == Fault::device) devices_.await();
      log.error("{}", failure.what());
      io::PendingOutputs outputs(context_.outputs, io::PendingOutputs::Digests::none);
      note_failure(item, batch_, failure.what(), outputs);
    } catch (const Error&) {
      next_ = subjects_.size();
      throw;
    }
  }

  const BatchRequest& batch_;
  std::vector<Visits> subjects_;
  Context& context_;
  DevicePool devices_;
  SharedAtlas atlas_;
  Budget memory_;
  /// Each lane keeps its last item's memory, as long as the budget has room for that.
  KeptHeaps heaps_;
  int threads_ = current_threads();
  /// Items in flight. Those that wait for a GPU or a disk leave their core to the others.
  std::size_t lanes_ = threads_ + std::max<std::size_t>(batch_.each.device.indices.size(), 1);
  std::atomic<std::size_t> next_ = 0;
  std::mutex mutex_;
  const OnItem& on_item_;
  Tally tally_;
};

}  // namespace

Tally run_items(const BatchRequest& batch, std::vector<Visits> subjects, Context& context,
                const OnItem& on_item) {
  return Runner(batch, std::move(subjects), context, on_item).run();
}

}  // namespace voxseg::run
