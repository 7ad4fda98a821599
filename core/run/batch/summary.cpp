#include "core/run/batch/summary.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <fstream>

#include "core/run/batch/migration.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/options/values.hpp"
#include "core/run/outputs.hpp"
#include "core/run/tables.hpp"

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

std::string cells_of(const ClassSummary& row) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}", row.label,
                     row.name.empty() ? "n/a" : text_cell(row.name), row.voxels,
                     number_cell(row.volume_ml), number_cell(row.mean[0]), number_cell(row.sd[0]));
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
  if (changed_at(item.inputs.front()) == 0) return !is_same_place;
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

}  // namespace

std::vector<ItemResult> collect_results(const std::vector<Item>& items, const BatchRequest& batch) {
  std::vector<ItemResult> results(items.size());
  std::vector<int> revisions(items.size());
  const bool has_structures = batch.each.outputs.contains(Output::structures);
  for_pieces(items.size(), 1, [&](Range one) {
    const Item& item = items[one.begin];
    ItemResult& result = results[one.begin] = {&item};
    result.failure = read_failure(item, batch);
    const Json report = read_report(batch.each.output, item);
    if (result.failure || report.empty() || !has_options_of(report, item, batch) ||
        (has_structures && !report.contains("structures")) ||
        lacks_tables(report, item, batch.each)) {
      return;
    }
    result.is_stale = is_stale(report["item"], item, batch);
    if (result.is_stale) return;
    revisions[one.begin] = recorded_revision(report);
    result.classes = summaries_in(report["classes"]);
    for (const Json& warning : report.value("warnings", Json())) {
      if (warning.is_string()) result.warnings.push_back(warning);
    }
    if (!has_structures) return;
    result.structures = summaries_in(report["structures"]);
    if (report.contains("intracranial_ml")) result.intracranial_ml = report["intracranial_ml"];
  });
  const int latest = revisions.empty() ? 0 : std::ranges::max(revisions);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (revisions[i] < latest)
      results[i] = {
          .item = &items[i], .failure = results[i].failure, .is_stale = results[i].is_stale};
  }
  return results;
}

std::string volumes_table(const std::vector<ItemResult>& results, const SegmentRequest& each) {
  std::string table;
  const auto has = [&](Output output) { return each.outputs.contains(output); };
  const auto add = [&](std::string_view name, std::string_view cells, std::string_view percent,
                       std::string_view fraction, std::string_view components,
                       std::string_view closed, std::string_view thickness, std::string_view kind) {
    table += fmt::format("{}\t{}\t{}", name, cells, percent);
    if (has(Output::fractions)) table.append("\t").append(fraction);
    if (has(Output::components) || has(Output::component_table))
      table.append("\t").append(components).append("\t").append(closed);
    if (has(Output::thickness)) table.append("\t").append(thickness);
    // Tissues and structures have numbers in common, so a last column tells them apart.
    if (has(Output::structures)) table.append("\t").append(kind);
    table += "\n";
  };
  add("name", "label\tclass\tvoxels\tvolume_ml\tmean\tsd", "percent", "fraction_ml", "components",
      "closed_percent", "thickness_mm", "kind");
  for (const ItemResult& result : results) {
    const std::string name = text_cell(result.item->name);
    for (const auto* rows : {&result.classes, &result.structures}) {
      const double labelled = volume_of(*rows);
      for (const ClassSummary& row : *rows) {
        add(name, cells_of(row), number_cell(percent_of(row, labelled)),
            number_cell(row.fraction_ml.value_or(NAN)),
            row.components ? std::to_string(*row.components) : "n/a",
            number_cell(row.closed_percent.value_or(NAN)),
            number_cell(row.thickness_mm.value_or(NAN)),
            rows == &result.classes ? "tissue" : "structure");
      }
    }
    if (!result.intracranial_ml) continue;
    add(name,
        fmt::format("n/a\tintracranial\tn/a\t{}\tn/a\tn/a", number_cell(*result.intracranial_ml)),
        "n/a", "n/a", "n/a", "n/a", "n/a", "cranium");
  }
  return table;
}

std::string joined_table(const std::vector<ItemResult>& results, const io::Path& folder,
                         const io::Path& ending) {
  std::string table;
  for (const ItemResult& result : results) {
    if (result.classes.empty()) continue;
    std::ifstream own(folder / result.item->file(ending.native()));
    std::string line;
    if (!std::getline(own, line)) continue;
    if (table.empty()) table = "name\t" + line + "\n";
    const std::string name = text_cell(result.item->name);
    while (std::getline(own, line)) table.append(name).append("\t").append(line).append("\n");
  }
  return table.empty() ? "name\n" : table;
}

std::string failures_table(const std::vector<ItemResult>& results) {
  std::string table = "name\terror\n";
  for (const ItemResult& result : results) {
    if (result.failure)
      table += fmt::format("{}\t{}\n", text_cell(result.item->name), text_cell(*result.failure));
  }
  return table;
}

}  // namespace voxseg::run
