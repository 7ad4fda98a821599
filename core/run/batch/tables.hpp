// The tables that a batch writes about all that its folder holds. docs/datasets.md has their
// columns.
#pragma once

#include "core/run/batch/participants.hpp"
#include "core/run/batch/results.hpp"

namespace voxseg::run {

/// By their datasets' folders.
using ParticipantTables = std::map<io::Path, Participants>;

/// A row for each item.
std::string subjects_table(const std::vector<ItemResult>& results,
                           const ParticipantTables& participants);
/// A row for each item and class.
std::string volumes_table(const std::vector<ItemResult>& results, const SegmentRequest& each);
/// The rows of the items' own tables with that ending, each after its item's name.
std::string joined_table(const std::vector<ItemResult>& results, const io::Path& folder,
                         std::string_view ending);
std::string failures_table(const std::vector<ItemResult>& results);

}  // namespace voxseg::run
