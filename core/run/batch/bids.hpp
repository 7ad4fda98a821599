// Datasets in the Brain Imaging Data Structure, and derivatives of them.
#pragma once

#include "core/measure/class_summary.hpp"
#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

bool is_bids_dataset(const io::Path& path);

/// Its T1w scans, or its T2w scans for that preset. Their outputs mirror its folders.
std::vector<Item> bids_items(const io::Path& dataset, std::optional<Preset> preset);

/// What the specification asks for beside the outputs of an item from a dataset, by the JSON file
/// that is to have it. That of the labels is the report.
std::map<io::Path, Json> bids_sidecars(const Item& item, const SegmentRequest& request,
                                       std::span<const ClassSummary> classes);

/// Throws an output error if it is another dataset.
void check_is_derivatives(const io::Path& folder);

/// Makes `folder` a derivatives dataset, and keeps what users have added.
void describe_derivatives(const io::Path& folder, io::PendingOutputs& outputs);

}  // namespace voxseg::run
