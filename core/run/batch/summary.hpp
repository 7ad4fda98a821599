// What a batch writes about all its items together.
#pragma once

#include "core/measure/class_summary.hpp"
#include "core/run/batch/item.hpp"

namespace voxseg::run {

/// An item with neither classes nor a failure has not been done yet.
struct ItemResult {
  const Item* item;
  /// With the first channel's statistics.
  std::vector<ClassSummary> classes = {};
  /// If the batch asks for them.
  std::vector<ClassSummary> structures = {};
  std::optional<double> intracranial_ml = std::nullopt;
  std::vector<std::string> warnings = {};
  std::optional<std::string> failure = std::nullopt;
  /// It has results, but of other voxels than its files now hold, or with other labels than it has.
  bool is_stale = false;
};

/// From the folder, so also what other shards have done. Results of several revisions cannot be
/// compared, so only the latest one's count. A merge reads every scan and its labels again, and a
/// shard the scans that are newer than their reports.
std::vector<ItemResult> collect_results(const std::vector<Item>& items, const BatchRequest& batch);

std::string volumes_table(const std::vector<ItemResult>& results, const SegmentRequest& each);
/// The rows of the items' own tables with that ending, each after its item's name.
std::string joined_table(const std::vector<ItemResult>& results, const io::Path& folder,
                         const io::Path& ending);
std::string failures_table(const std::vector<ItemResult>& results);

/// A page that needs no network. Failures come first, then unusual items, then warnings.
/// It carries the digests of the tables, whose hidden seals a copy may leave out.
std::string index_page(const std::vector<ItemResult>& results, bool has_previews,
                       const std::string& table_digests);

}  // namespace voxseg::run
