#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/run/request.hpp"

namespace voxseg::run {

/// One subject of a batch.
struct Item {
  /// What its outputs start with. Empty until it is named, unless a list or a dataset has named it.
  std::string name;
  std::vector<io::Path> inputs;
  /// In place of the request's own.
  std::optional<io::Path> mask = std::nullopt;
  std::vector<io::Path> priors = {};
  std::optional<io::Path> ignore = std::nullopt;
  /// Where in the batch's folder its outputs go.
  io::Path folder = {};

  /// Such as "sub-01/anat/sub-01_dseg.json" for "_dseg.json", from the batch's folder.
  [[nodiscard]] io::Path file(std::string_view ending) const {
    return folder / (name + std::string(ending));
  }
  /// Where its first input really is.
  [[nodiscard]] io::Path source() const;
};

constexpr std::string_view kLabelsEnding = "_dseg.nii.gz";
constexpr std::string_view kReportEnding = "_dseg.json";
constexpr std::string_view kPreviewEnding = "_preview.png";

/// The `segment` that does the item. Its outputs lie in the batch's folder.
SegmentRequest request_for(const Item& item, const BatchRequest& batch);

/// The rows of a CSV or TSV table. Relative paths count from its folder.
std::vector<Item> read_list(const io::Path& path, spdlog::logger& log);

/// Gives each a name of its own, the same in every shard and every run, and drops repeated items.
void name_items(std::vector<Item>& items, const BatchRequest& batch, spdlog::logger& log);

}  // namespace voxseg::run
