// What a batch writes about all that its folder holds: tables, colour tables and a page.
#pragma once

#include "core/run/batch/results.hpp"

namespace voxseg::run {

/// Whether the batch's folder is, or is to become, a BIDS derivatives dataset.
bool writes_bids(const BatchRequest& batch);

/// Those that the batch may write.
std::vector<OutputFile> summaries_of(const BatchRequest& batch);

/// Throws an output error unless they may be replaced.
void check_summaries(const std::vector<Item>& items, const BatchRequest& batch, Context& context);

/// If none of the command's own items has results, earlier tables of volumes stay. The folder must
/// be locked.
void write_summaries_of(std::vector<ItemResult> results, const BatchRequest& batch,
                        Context& context);

}  // namespace voxseg::run
