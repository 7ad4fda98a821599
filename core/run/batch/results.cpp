#include "core/run/batch/results.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>

#include "core/base/digest.hpp"
#include "core/io/text.hpp"
#include "core/run/batch/bids_dataset.hpp"
#include "core/run/batch/migration.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/options/values.hpp"
#include "core/run/outputs.hpp"

namespace voxseg::run {
namespace {

/// With the first channel's statistics.
std::vector<ClassSummary> summaries_in(const Json& rows) {
  std::vector<ClassSummary> summaries;
  for (const Json& row : rows) {
    const auto first = [&](const char* key) {
      return std::vector{row[key][0].is_number() ? row[key][0].get<double>() : std::nan("")};
    };
    summaries.push_back({row["label"], row.value("name", ""), row["voxels"], row["volume_ml"],
                         first("mean"), first("sd")});
    if (row.value("fraction_ml", Json()).is_number())
      summaries.back().fraction_ml = row["fraction_ml"];
    if (row.value("components", Json()).is_number_unsigned())
      summaries.back().components = row["components"];
    if (row.value("closed_percent", Json()).is_number())
      summaries.back().closed_percent = row["closed_percent"];
    if (row.value("thickness_mm", Json()).is_number())
      summaries.back().thickness_mm = row["thickness_mm"];
  }
  return summaries;
}

/// One that is there may be from an earlier run.
bool lacks_tables(const Json& report, const Item& item, const SegmentRequest& each) {
  return std::ranges::any_of(each.outputs, [&](const auto& entry) {
    return !spec_of(entry.first).joined.empty() &&
           !report["item"]
                .value("files", Json())
                .contains(item.file(entry.second.native()).filename());
  });
}

bool has_options_of(const Json& report, const Item& item, const BatchRequest& batch) {
  const SegmentRequest request = request_for(item, batch);
  return has_earlier_digest(report) ? batch.only_merges && states_settings_of(report, request)
                                    : report["item"]["options_digest"] == options_digest(request);
}

/// Copying may keep the time of a file's contents, but not this one.
double changed_at(const io::Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return 0;
  return static_cast<double>(status.st_ctim.tv_sec) +
         1e-9 * static_cast<double>(status.st_ctim.tv_nsec);
}

bool is_stale(const Json& record, const Item& item, const BatchRequest& batch) {
  if (batch.only_merges && !has_recorded_labels(item, batch.each.output, record)) return true;
  const bool is_same_place = has_same_source(record, item);
  // Results may be merged where the scans are not.
  if (changed_at(item.inputs.front()) == 0) return !is_same_place && !has_other_key(record, item);
  const double written = changed_at(batch.each.output / item.file(kReportEnding));
  const auto is_older = [&](const io::Path& path) { return changed_at(path) < written; };
  const SegmentRequest request = request_for(item, batch);
  std::vector<io::Path> paths = named_files(request.subject);
  paths.push_back(request.model.value_or(""));
  if (request.atlas_file) paths.emplace_back(request.atlas_file->name);
  if (!batch.only_merges && is_same_place && std::ranges::all_of(paths, is_older)) return false;
  try {
    const Json now = record_of(item, request, Subject(request.subject));
    return record["scan_digest"] != now["scan_digest"] ||
           record.value("others_digest", Json()) != now["others_digest"] ||
           !has_same_series(record, now);
  } catch (const Error&) {
    return true;
  }
}

std::optional<double> number_at(const Json& report, const char* pointer) {
  const Json::json_pointer place(pointer);
  if (!report.contains(place) || !report[place].is_number()) return std::nullopt;
  return report[place].get<double>();
}

std::vector<std::string> texts_in(const Json& values) {
  std::vector<std::string> texts;
  for (const Json& value : values) {
    if (value.is_string()) texts.push_back(value);
  }
  return texts;
}

void take_report(const Json& report, ItemResult& result) {
  result.classes = summaries_in(report["classes"]);
  result.structures = summaries_in(report.value("structures", Json()));
  result.intracranial_ml = number_at(report, "/intracranial_ml");
  result.lesions_ml = number_at(report, "/lesions_ml");
  result.quality = number_at(report, "/quality/score");
  if (report.contains("intracranial_ml")) {
    result.noise = number_at(report, "/quality/noise");
    result.scatter = number_at(report, "/quality/scatter");
  }
  result.warnings = texts_in(report.value("warnings", Json()));
  result.record = report["item"];
  result.item.contrasts = texts_in(result.record.value("contrasts", Json()));
}

std::vector<ItemResult> own_results(const std::vector<Item>& items, const BatchRequest& batch) {
  std::vector<ItemResult> results(items.size());
  const bool has_structures = batch.each.outputs.contains(Output::structures);
  for_pieces(items.size(), 1, [&](Range one) {
    const Item& item = items[one.begin];
    ItemResult& result = results[one.begin] = {item};
    result.failure = read_failure(item, batch);
    const Json report = read_report(batch.each.output, item);
    if (result.failure || report.empty() || !has_options_of(report, item, batch) ||
        (has_structures && !report.contains("structures")) ||
        lacks_tables(report, item, batch.each)) {
      return;
    }
    result.is_stale = is_stale(report["item"], item, batch);
    if (!result.is_stale) take_report(report, result);
  });
  const auto revision_of = [](const ItemResult& own) { return own.record.value("revision", 0); };
  int latest = 0;
  for (const ItemResult& result : results) latest = std::max(latest, revision_of(result));
  for (ItemResult& result : results) {
    if (result.is_done() && revision_of(result) < latest) result = {result.item};
  }
  return results;
}

/// Where the record's scan lies, if that is still in a dataset of the same name.
std::optional<BidsDataset> dataset_of(const ItemResult& result,
                                      std::map<io::Path, std::string>& digests) {
  if (result.item.folder.empty()) return std::nullopt;
  io::Path folder = io::Path(result.record["source"].get<std::string>()).parent_path();
  for ([[maybe_unused]] const io::Path& level : result.item.folder) folder = folder.parent_path();
  const auto [known, is_new] = digests.try_emplace(folder);
  if (is_new && is_bids_dataset(folder)) known->second = dataset_digest(folder);
  if (result.record.value("dataset_digest", Json()) != known->second) return std::nullopt;
  return BidsDataset{folder, known->second};
}

/// The failures that the last command has listed. Deleting the table forgets them.
std::map<std::string, std::string> listed_failures(const io::Path& folder) {
  std::map<std::string, std::string> failures;
  if (std::error_code ignored; !is_regular_file(folder / "failures.tsv", ignored)) return failures;
  const auto text_in = [](const std::string& cell) {
    return cell.substr(cell.starts_with('\'') ? 1 : 0);
  };
  try {
    const auto rows = io::parse_table(io::read_text_file(folder / "failures.tsv"), '\t');
    if (rows.empty() || rows.front().cells != std::vector<std::string>{"name", "error"})
      return failures;
    for (const io::TableRow& row : std::span(rows).subspan(1)) {
      if (row.cells.size() == 2) failures[text_in(row.cells[0])] = text_in(row.cells[1]);
    }
  } catch (const Error&) {
    // It is not a table of ours, so only --overwrite has let the run come so far.
    failures.clear();
  }
  return failures;
}

/// What results share if they are of one scan under two names, as when a namesake has lengthened
/// it.
std::string origin_of(const ItemResult& result) {
  std::string origin;
  for (const char* key :
       {"source", "scan_digest", "others_digest", "options_digest", "series_digests"})
    origin += result.record.value(key, Json()).dump();
  return origin;
}

std::vector<ItemResult> earlier_results(const std::vector<ItemResult>& own,
                                        const BatchRequest& batch) {
  const io::Path& folder = batch.each.output;
  std::map<std::string, std::string> failures = listed_failures(folder);
  std::set<io::Path> stems;
  std::set<std::string> subjects;
  std::set<std::string> origins;
  for (const ItemResult& result : own) {
    failures.erase(result.item.name);
    stems.insert(result.item.file(""));
    if (result.item.dataset) subjects.insert(entity_of(result.item.name, "sub"));
    if (result.is_done()) origins.insert(origin_of(result));
  }
  std::vector<ItemResult> results;
  for (Item& item : items_held_in(folder)) {
    if (!stems.contains(item.file("")) && !failures.contains(item.name))
      results.push_back({.item = std::move(item), .is_own = false});
  }
  for_pieces(results.size(), 1, [&](Range one) {
    ItemResult& result = results[one.begin];
    const Json report = read_report(folder, result.item);
    if (report.empty()) return;
    std::error_code ignored;
    if (batch.only_merges
            ? has_recorded_labels(result.item, folder, report["item"])
            : exists(symlink_status(folder / result.item.file(kLabelsEnding), ignored)))
      take_report(report, result);
  });
  std::erase_if(results, [&](const ItemResult& result) {
    return !result.is_done() || !origins.insert(origin_of(result)).second;
  });
  std::map<io::Path, std::string> digests;
  for (ItemResult& result : results) result.item.dataset = dataset_of(result, digests);
  for (const auto& [name, message] : failures) {
    // A subject's scans may have other names by now, and this command accounts for the subject.
    if (!subjects.contains(entity_of(name, "sub")))
      results.push_back({.item = {name, {}}, .is_own = false, .failure = message});
  }
  return results;
}

}  // namespace

bool ItemResult::has_file(std::string_view ending) const {
  return record.value("files", Json()).contains(item.file(ending).filename());
}

std::string ItemResult::settings() const {
  const Json parts{record.value("revision", 0), record.value("options_digest", "")};
  return Digest().add(parts.dump()).text().substr(0, 8);
}

std::vector<ItemResult> collect_results(const std::vector<Item>& items, const BatchRequest& batch) {
  std::vector<ItemResult> own = own_results(items, batch);
  std::vector<ItemResult> results = earlier_results(own, batch);
  std::ranges::move(own, std::back_inserter(results));
  return results;
}

bool mixes_settings(const std::vector<ItemResult>& results) {
  std::set<std::string> own;
  for (const ItemResult& result : results) {
    if (result.is_own && result.is_done()) own.insert(result.settings());
  }
  return std::ranges::any_of(results, [&](const ItemResult& result) {
    return result.is_done() && !own.contains(result.settings());
  });
}

}  // namespace voxseg::run
