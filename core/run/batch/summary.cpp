#include "core/run/batch/summary.hpp"

#include <algorithm>
#include <cmath>
#include <regex>

#include "core/run/batch/records.hpp"
#include "core/run/options/values.hpp"

namespace voxseg::run {
namespace {

/// Whether a spreadsheet may take it for a formula, a number, a date or a truth value.
bool would_be_converted(const std::string& text) {
  const bool has_words = std::ranges::any_of(text, [](unsigned char c) {
    return c >= 0x80 || c == '_' || (std::isalpha(c) != 0 && std::tolower(c) != 'e');
  });
  if (text.find_first_of("=+-@#'\" ") == 0 ||
      (!has_words && text.find_first_of("0123456789") != std::string::npos))
    return true;
  static const std::regex dates_and_truths(
      "true|false|[0-9 :]+[ap]m|[0-9 "
      "./-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[0-9 ,./-]*",
      std::regex::icase);
  return text.size() < 40 && std::regex_match(text, dates_and_truths);
}

/// An apostrophe in front keeps it text.
std::string text_cell(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  if (would_be_converted(text)) text.insert(0, "'");
  if (text.find_first_of("\",;") == std::string::npos) return text;
  // Quotes hold it together where commas or semicolons also part the cells.
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string number_cell(double value) {
  return std::isnan(value) ? "n/a" : fmt::format("{:.10g}", value);
}

/// With the first channel's statistics.
std::vector<ClassSummary> summaries_in(const Json& rows) {
  std::vector<ClassSummary> summaries;
  for (const Json& row : rows) {
    const auto first = [&](const char* key) {
      return std::vector{row[key][0].is_number() ? row[key][0].get<double>() : std::nan("")};
    };
    summaries.push_back({row["label"], row.value("name", ""), row["voxels"], row["volume_ml"],
                         first("mean"), first("sd")});
  }
  return summaries;
}

std::string cells_of(const ClassSummary& row) {
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}", row.label,
                     row.name.empty() ? "n/a" : text_cell(row.name), row.voxels,
                     number_cell(row.volume_ml), number_cell(row.mean[0]), number_cell(row.sd[0]));
}

}  // namespace

std::vector<ItemResult> collect_results(const std::vector<Item>& items, const BatchRequest& batch) {
  std::vector<ItemResult> results;
  std::vector<int> revisions;
  for (const Item& item : items) {
    ItemResult& result = results.emplace_back(ItemResult{&item});
    int& revision = revisions.emplace_back(0);
    result.failure = read_failure(batch.each.output, item);
    const Json report = read_report(batch.each.output, item);
    if (result.failure || report.empty() ||
        report["item"]["options_digest"] != options_digest(request_for(item, batch)) ||
        (batch.each.further.structures && !report.contains("structures"))) {
      continue;
    }
    revision = recorded_revision(report);
    result.classes = summaries_in(report["classes"]);
    if (!batch.each.further.structures) continue;
    result.structures = summaries_in(report["structures"]);
    result.intracranial_ml = report["intracranial_ml"];
  }
  const int latest = revisions.empty() ? 0 : std::ranges::max(revisions);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (revisions[i] < latest) results[i] = {.item = &items[i], .failure = results[i].failure};
  }
  return results;
}

std::string volumes_table(const std::vector<ItemResult>& results, bool has_structures) {
  std::string table;
  // Tissues and structures have numbers in common, so a last column tells them apart.
  const auto add = [&](std::string_view name, std::string_view cells, std::string_view kind) {
    table += has_structures ? fmt::format("{}\t{}\t{}\n", name, cells, kind)
                            : fmt::format("{}\t{}\n", name, cells);
  };
  add("name", "label\tclass\tvoxels\tvolume_ml\tmean\tsd", "kind");
  for (const ItemResult& result : results) {
    const std::string name = text_cell(result.item->name);
    for (const ClassSummary& row : result.classes) add(name, cells_of(row), "tissue");
    for (const ClassSummary& row : result.structures) add(name, cells_of(row), "structure");
    if (result.structures.empty()) continue;
    add(name,
        fmt::format("n/a\tintracranial\tn/a\t{}\tn/a\tn/a", number_cell(result.intracranial_ml)),
        "cranium");
  }
  return table;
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
