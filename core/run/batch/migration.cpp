#include "core/run/batch/migration.hpp"

#include "core/io/byte_source.hpp"
#include "core/io/seal.hpp"
#include "core/run/batch/bids_dataset.hpp"
#include "core/run/batch/bids_derivatives.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/batch/summaries.hpp"
#include "core/run/options/values.hpp"
#include "core/run/outputs.hpp"

namespace voxseg::run {
namespace {

/// It began a note of a failure, before a digest of the files' names.
constexpr std::string_view kEarlierCommandLine = "command ";

std::string text_of(const io::Path& path) {
  return io::open_file(path)->read_text(std::size_t{1} << 28);
}

/// A table's rows must still have its heading's columns.
bool looks_unedited(const io::Path& path, std::string_view start) {
  const std::string text = text_of(path);
  const auto count = [](std::string_view all, char c) { return std::ranges::count(all, c); };
  return text.starts_with(start) && (path.extension() != ".tsv" ||
                                     count(text, '\t') == count(text, '\n') * count(start, '\t'));
}

void withhold_in_report(const io::Path& path, Context& context) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return;
  const std::string text = text_of(path);
  // Nearly all reports are passed over without being parsed.
  if (text.find(fmt::format("\"{} ", kWithheld)) == std::string::npos) return;
  Json report = parse_or_null(text);
  const Json::json_pointer source("/item/source");
  if (!report.contains(source) || !report[source].is_string() ||
      std::ranges::count(report[source].get<std::string>(), ' ') != 1)
    return;
  // An edit must still show as one, so only an intact seal is renewed.
  const std::optional<io::Seal> seal = io::read_seal(path);
  const bool is_intact = seal && seal->is_intact;
  report[source] = kWithheld;
  report["item"].erase("series_digests");
  if (is_intact) report["checksum"] = io::blank_seal();
  context.outputs.write(
      path, to_text(report),
      is_intact ? io::PendingOutputs::Guard::sealed : io::PendingOutputs::Guard::none);
}

/// Pipelines take any labels without a `desc` for BIDS's tissues.
bool would_be_misread(const Item& item, const Json& report) {
  if (report["item"].contains("in_bids_folder")) return false;
  return (!item.folder.empty() && entity_of(item.name, "desc").empty()) ||
         std::ranges::any_of(report["classes"], [](const Json& row) {
           return bids_number_of(row.value("name", "")) == std::ssize(kBidsTissues);
         });
}

/// The files of the items in a BIDS folder that have labels and no sound report, as after a kill.
std::vector<io::Path> files_without_reports(const io::Path& folder) {
  std::vector<io::Path> files;
  for (const Item& item : items_held_in(folder, kLabelsEnding)) {
    if (item.folder.empty() || !read_report(folder, item).empty()) continue;
    for (const OutputSpec& spec : output_specs()) {
      files.push_back(item.file(spec.ending));
      if (!spec.bids_description.empty())
        files.push_back(item.file(spec.ending).replace_extension().replace_extension(".json"));
    }
    for (const std::string_view ending :
         {kPreviewEnding, kReportEnding, kColoursEnding, kLabelsEnding})
      files.push_back(item.file(ending));
  }
  return files;
}

}  // namespace

bool has_earlier_digest(const Json& report) {
  constexpr int kFirstWithTodaysDigest = 5;
  return recorded_revision(report) < kFirstWithTodaysDigest;
}

void migrate_report(Json& report) {
  const Json others = report["item"].value("others_digest", Json());
  if (has_earlier_digest(report) && others.is_string())
    report["item"]["others_digest"] = others.get<std::string>().substr(0, 32);
}

bool states_settings_of(const Json& report, const SegmentRequest& request) {
  const Json stated = report.value("options", Json());
  if (!stated.is_object()) return false;
  const Json asked = requested_settings(request);
  const SubjectRequest& subject = request.subject;
  const bool has_start = request.model || subject.init || !subject.priors.empty();
  const FitOptions& fit = request.options.fit;
  // The report has what the data or the recipe made of these, unless the request fixed them.
  const std::map<std::string, bool> is_open{
      {"classes", !request.classes && (has_start || !request.options.thresholds.empty())},
      {"keep_model", request.preset == Preset::ct},
      {"covariance", !fit.covariance},
      {"beta", !fit.mrf.beta},
      {"rims", request.preset && request.preset != Preset::ct && stated.value("rims", Json()) == 2},
      {"prior_weight", stated.value("prior_weight", Json()).is_null()}};
  const auto settings = asked.items();
  return std::all_of(settings.begin(), settings.end(), [&](const auto& own) {
    const auto open = is_open.find(own.key());
    // A setting that the release lacked had no value.
    const Json value = stated.value(own.key(), own.key() == "connectivity" ? own.value() : Json());
    // Earlier releases rounded a number twice as they read it.
    return (open != is_open.end() && open->second) || value == own.value() ||
           (value.is_number_float() && own.value().is_number_float() &&
            static_cast<float>(value) == static_cast<float>(own.value()));
  });
}

std::optional<std::string> migrated_failure(const std::string& note, const Item& item,
                                            const BatchRequest& batch) {
  if (!read_report(batch.each.output, item).empty()) return std::nullopt;
  return note.starts_with(kEarlierCommandLine) ? note.substr(note.find('\n') + 1) : note;
}

bool is_unedited_without_checksum(const Json& report, const io::Path& path) {
  // Its last key was the record, and a script that adds one puts it after that.
  return !report.contains("checksum") && std::prev(report.end()).key() == "item" &&
         to_text(report) == text_of(path);
}

void approve_summaries_without_checksums(const io::Path& folder, bool hides_paths,
                                         Context& context) {
  struct Summary {
    const char* name;
    std::string_view start;
    bool may_have_paths;
  };
  constexpr std::array<Summary, 6> kSummaries{
      {{"volumes.tsv", "name\tlabel\tclass\tvoxels\tvolume_ml\tmean\tsd\n", false},
       {"failures.tsv", "name\terror\n", true},
       {"dseg.tsv", "index\tname\tcolor\n", false},
       {"index.html", "<!DOCTYPE html>\n<html", true},
       {"labels.txt", "# ITK-SnAP Label Description File\n", false},
       {"labels.ctbl", "# Color table file\n", false}}};
  std::error_code ignored;
  for (const auto& [name, start, may_have_paths] : kSummaries) {
    const io::Path path = folder / name;
    if (!is_regular_file(path, ignored) || context.outputs.is_approved(path) ||
        io::read_seal(path) || !looks_unedited(path, start) ||
        (path.extension() == ".html" &&
         text_of(path).find("<title>voxseg batch</title>") == std::string::npos))
      continue;
    const io::Path copy = state_folder(folder) / "earlier" / name;
    io::make_folder(copy.parent_path());
    context.outputs.approve(path, hides_paths && may_have_paths ? io::Path() : copy);
  }
}

void withhold_unkeyed_digests(const io::Path& folder, Context& context) {
  for (const io::Path& place : {folder, state_folder(folder) / "earlier"}) {
    for (const io::Path& path : entries_of(place, "")) {
      if (path.extension() == ".json" &&
          path.filename().native().find("_dseg") != std::string::npos)
        withhold_in_report(path, context);
    }
  }
  for (const io::Path& path : entries_of(state_folder(folder), "")) {
    const std::string note = path.extension() == ".failed" ? text_if_there(path).value_or("") : "";
    if (note.starts_with(kEarlierCommandLine))
      context.outputs.write(path, note.substr(note.find('\n') + 1),
                            io::PendingOutputs::Guard::none);
  }
  context.outputs.commit();
}

void set_aside_own_numbers(const BatchRequest& batch, Context& context) {
  const io::Path& folder = batch.each.output;
  std::vector<io::Path> files;
  std::size_t items = 0;
  bool has_new = false;
  for (const Item& item : items_held_in(folder)) {
    const Json report = read_report(folder, item);
    if (report.empty()) continue;
    has_new |= report["item"].contains("in_bids_folder");
    if (!would_be_misread(item, report)) continue;
    ++items;
    const Json recorded = recorded_files(folder, item);
    for (const auto& file : recorded.items())
      files.push_back(item.folder / io::Path(file.key()).filename());
    // It goes last, so that a run that is killed meanwhile finds the item again.
    files.push_back(item.file(kReportEnding));
  }
  if (items == 0 || (batch.only_merges && !has_new)) return;
  // Once there are new results, one without a report may be another shard's that is on its way.
  if (!has_new) {
    const std::vector<io::Path> more = files_without_reports(folder);
    files.insert(files.begin(), more.begin(), more.end());
  }
  for (const OutputFile& summary : summaries_of(batch)) {
    if (summary.path.filename() != "failures.tsv") files.push_back(summary.path.filename());
  }
  io::Path name = "own-numbers";
  for (int count = 2; exists(state_folder(folder) / "earlier" / name); ++count)
    name = fmt::format("own-numbers-{}", count);
  for (const io::Path& file : files) {
    if (exists(symlink_status(folder / file))) move_to_earlier(folder, file, name / file);
  }
  context.log.warn(
      "{} earlier results do not have BIDS's numbers for the tissues, so they are moved to "
      ".voxseg/earlier/{}",
      items, name.string());
}

void take_earlier_names(std::vector<Item>& items, const io::Path& folder) {
  for (Item& item : items) {
    if (!item.dataset || !read_report(folder, item).empty()) continue;
    Item earlier = item;
    earlier.name = without_other_classes(item.name);
    if (const Json report = read_report(folder, earlier);
        !report.empty() && !report["item"].contains("in_bids_folder"))
      item = earlier;
  }
}

}  // namespace voxseg::run
