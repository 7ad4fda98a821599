// Datasets in the Brain Imaging Data Structure, and derivatives of them.
#pragma once

#include "core/run/batch/item.hpp"

namespace voxseg::run {

bool is_bids_dataset(const io::Path& path);

/// Its T1w scans, or its T2w scans for that preset. Their outputs mirror its folders.
std::vector<Item> bids_items(const io::Path& dataset, std::optional<Preset> preset);

/// Makes `folder` a derivatives dataset. It refuses to take over another dataset.
void describe_derivatives(const io::Path& folder, io::PendingOutputs& outputs);

}  // namespace voxseg::run
