// What a batch's folder remembers of an item. Its report is written last, and says what the results
// were made from; a failure leaves a note.
#pragma once

#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

/// Hidden, in the batch's folder.
io::Path state_folder(const io::Path& folder);

/// An empty object if there is none, or it is damaged.
Json read_report(const io::Path& folder, const Item& item);

/// The digests of its outputs but the report, by their names.
Json recorded_files(const io::Path& folder, const Item& item);

/// Rises whenever a version may give other results than the one before.
constexpr int kRevision = 2;
/// Of a report that is not empty.
int recorded_revision(const Json& report);

/// The report's "item", without the outputs' digests.
Json record_of(const Item& item, const SegmentRequest& request, const Subject& subject);

/// Whether the report has this record, and the outputs are still as it says.
bool is_finished(const io::Path& folder, const Item& item, const SegmentRequest& request,
                 const Json& record);

/// Before an item is done again: warns of outputs that were changed, and of those that will be
/// stale.
void warn_of_earlier_outputs(const io::Path& folder, const Item& item,
                             const SegmentRequest& request, spdlog::logger& log);

std::optional<std::string> read_failure(const io::Path& folder, const Item& item);
void note_failure(const io::Path& folder, const Item& item, const std::string& message,
                  io::PendingOutputs& outputs);
void forget_failure(const io::Path& folder, const Item& item);

}  // namespace voxseg::run
