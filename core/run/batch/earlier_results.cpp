#include "core/run/batch/earlier_results.hpp"

#include <algorithm>

#include "core/io/text.hpp"
#include "core/run/batch/bids_dataset.hpp"
#include "core/run/batch/records.hpp"

namespace voxseg::run {
namespace {

// These two are found anew by each command.
constexpr const char* kDamagedReport =
    "its report is damaged. Do the item again, or delete its files.";
constexpr const char* kLostLabels =
    "its labels are gone or changed. Do the item again, or delete its files.";
constexpr const char* kRenamed = "its scan has newer results under another name. Delete its files.";

using Failures = std::map<std::string, std::string>;

/// Those that the last command has listed. Deleting the table forgets them.
Failures listed_failures(const io::Path& folder) {
  const io::Path path = folder / "failures.tsv";
  if (std::error_code ignored; !is_regular_file(path, ignored)) return {};
  std::vector<io::TableRow> rows;
  try {
    rows = io::parse_table(io::read_text_file(path), '\t');
  } catch (const Error&) {
    // It is not a table of ours, so only --overwrite has let the run come so far.
    return {};
  }
  if (rows.empty() || rows.front().cells != std::vector<std::string>{"name", "error"}) return {};
  const auto text_in = [](const std::string& cell) {
    return cell.substr(cell.starts_with('\'') ? 1 : 0);
  };
  Failures failures;
  for (const auto& [line, cells] : std::span(rows).subspan(1)) {
    if (cells.size() == 2 && cells[1] != kDamagedReport && cells[1] != kLostLabels)
      failures[text_in(cells[0])] = text_in(cells[1]);
  }
  return failures;
}

bool is_there(const io::Path& path) {
  std::error_code ignored;
  return exists(symlink_status(path, ignored));
}

void read_result(ItemResult& result, const BatchRequest& batch) {
  const io::Path& folder = batch.each.output;
  const Item& item = result.item;
  const Json report = read_report(folder, item);
  const io::Path labels = folder / item.file(kLabelsEnding);
  if (report.empty()) {
    // One that `segment` wrote under such a name is no item's.
    const Json any = parse_or_null(text_if_there(folder / item.file(kReportEnding)).value_or(""));
    if (!any.is_object() || any.contains("item")) result.failure = kDamagedReport;
  } else if (batch.only_merges
                 ? has_recorded_labels(item, folder, report["item"])
                 : is_there(labels) || is_there(io::Path(labels).replace_extension())) {
    result.take(report);
  } else {
    result.failure = kLostLabels;
  }
}

/// Tells whether an earlier result is of a scan that the command has done under another name: since
/// a namesake has lengthened that, or its file was renamed, or it has got a pseudonym.
class Renamings {
 public:
  explicit Renamings(const std::vector<ItemResult>& own) {
    for (const ItemResult& result : own) {
      if (!result.is_done()) continue;
      by_path_.emplace(as_utf8(result.item.source()), &result);
      by_voxels_.emplace(result.record["scan_digest"], &result);
    }
  }

  [[nodiscard]] bool has_replaced(const ItemResult& earlier) const {
    const auto any_of = [&](const auto& all, const std::string& key, const auto& is_it) {
      const auto [first, last] = all.equal_range(key);
      return std::any_of(first, last, [&](const auto& own) {
        return has_same_role(earlier, *own.second) && is_it(own.second->item);
      });
    };
    const std::string source = earlier.record["source"];
    // A copy of a scan is an item of its own for as long as both are there.
    const auto has_moved_to = [&](const Item& own) {
      if (source.starts_with(kWithheld)) return own.name.starts_with(earlier.item.name + "-");
      return entity_of(own.name, "sub") == entity_of(earlier.item.name, "sub") && !is_there(source);
    };
    return any_of(by_path_, source, [](const Item& /*own*/) { return true; }) ||
           any_of(by_voxels_, earlier.record["scan_digest"], has_moved_to);
  }

 private:
  static bool has_same_role(const ItemResult& a, const ItemResult& b) {
    return a.item.folder.empty() == b.item.folder.empty() &&
           entity_of(a.item.name, "desc") == entity_of(b.item.name, "desc") &&
           a.record.value("others_digest", Json()) == b.record.value("others_digest", Json()) &&
           has_same_series(a.record, b.record);
  }

  std::multimap<std::string, const ItemResult*> by_path_;
  std::multimap<std::string, const ItemResult*> by_voxels_;
};

/// The dataset of that name in which the record's scan lay or, if it has moved with its
/// derivatives, the one around the folder.
std::optional<BidsDataset> dataset_of(const ItemResult& result, const io::Path& folder,
                                      std::map<io::Path, std::string>& digests) {
  if (result.item.folder.empty()) return std::nullopt;
  io::Path recorded = io::Path(result.record["source"].get<std::string>()).parent_path();
  for ([[maybe_unused]] const io::Path& level : result.item.folder)
    recorded = recorded.parent_path();
  for (const io::Path& place : {recorded, folder / "../.."}) {
    const auto [known, is_new] = digests.try_emplace(place);
    if (is_new && is_bids_dataset(place)) known->second = dataset_digest(place);
    if (result.record.value("dataset_digest", Json()) == known->second)
      return BidsDataset{place, known->second};
  }
  return std::nullopt;
}

/// A command that has a dataset accounts for all its subjects' scans of that kind.
std::string subject_and_kind(const std::string& name) {
  return entity_of(name, "sub") + '_' + entity_of(name, "desc");
}

}  // namespace

std::vector<ItemResult> earlier_results(const std::vector<ItemResult>& own,
                                        const BatchRequest& batch) {
  Failures failures = listed_failures(batch.each.output);
  std::set<io::Path> stems;
  std::set<std::string> accounted;
  for (const ItemResult& result : own) {
    failures.erase(result.item.name);
    stems.insert(result.item.file(""));
    if (result.item.dataset) accounted.insert(subject_and_kind(result.item.name));
  }
  std::vector<ItemResult> results;
  for (Item& item : items_held_in(batch.each.output)) {
    if (stems.contains(item.file(""))) continue;
    ItemResult& result = results.emplace_back(ItemResult{.item = std::move(item), .is_own = false});
    if (auto listed = failures.extract(result.item.name)) result.failure = listed.mapped();
  }
  for_pieces(results.size(), 1, [&](Range one) {
    if (!results[one.begin].failure) read_result(results[one.begin], batch);
  });
  const Renamings renamings(own);
  std::map<io::Path, std::string> digests;
  for (ItemResult& result : results) {
    if (!result.is_done()) continue;
    result.item.dataset = dataset_of(result, batch.each.output, digests);
    if (renamings.has_replaced(result))
      result = {.item = result.item, .is_own = false, .failure = kRenamed};
  }
  std::erase_if(results,
                [](const ItemResult& result) { return !result.is_done() && !result.failure; });
  for (const auto& [name, message] : failures) {
    if (message != kRenamed && !accounted.contains(subject_and_kind(name)))
      results.push_back({.item = {name, {}}, .is_own = false, .failure = message});
  }
  return results;
}

}  // namespace voxseg::run
