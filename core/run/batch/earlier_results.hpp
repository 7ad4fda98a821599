// What earlier commands have left in a batch's folder.
#pragma once

#include "core/run/batch/results.hpp"

namespace voxseg::run {

/// All but the command's `own` items. What the folder holds and the tables must leave out, such as
/// a scan's results under a former name, is given as a failure.
std::vector<ItemResult> earlier_results(const std::vector<ItemResult>& own,
                                        const BatchRequest& batch);

}  // namespace voxseg::run
