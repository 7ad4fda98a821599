// The options of each command that labels. The request must outlive its rows.
#pragma once

#include "core/run/options/option.hpp"
#include "core/run/request.hpp"

namespace voxseg::run {

Options segment_options(SegmentRequest& request);
Options classify_options(ClassifyRequest& request);
Options batch_options(BatchRequest& request);

// Rows that other commands take too.

/// Which of the volumes at a path is meant.
void add_selection(Options& table, Field series, io::Selection& selection);
Option threads_option(std::optional<int>& threads);
Option overwrite_option(bool& overwrites);
Option seed_option(std::uint64_t& seed);

}  // namespace voxseg::run
