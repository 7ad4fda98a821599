// Opens the batch folders of earlier releases.
//
// Before revision 5, a record's digest of the options was made in another way. Such an item is done
// again, and until then `--merge` goes by the settings that its report states. The files of release
// 0.1.0 also have no checksums. Before revision 7, a BIDS folder had voxseg's own numbers for the
// tissues, and a pseudonym's record had digests without a key.
#pragma once

#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

/// Whether a report's digest of the options cannot be compared with today's.
bool has_earlier_digest(const Json& report);

/// Drops what such a report added to its digest of the other files.
void migrate_report(Json& report);

/// Whether the settings in such a report are those that the request would give.
bool states_settings_of(const Json& report, const SegmentRequest& request);

/// The message in an earlier release's note of a failure. Its command cannot be compared, so it
/// counts only for an item without results.
std::optional<std::string> migrated_failure(const std::string& note, const Item& item,
                                            const BatchRequest& batch);

/// Whether a report is just as 0.1.0 wrote it.
bool is_unedited_without_checksum(const Json& report, const io::Path& path);

/// Lets new tables and a new page replace those of 0.1.0. Nothing shows whether a table was edited,
/// so a copy is kept in the folder's state, unless `hides_paths` and it may have a scan's path.
void approve_summaries_without_checksums(const io::Path& folder, bool hides_paths,
                                         Context& context);

/// Takes the digests without a key out of the pseudonyms' reports, also of those that were set
/// aside, and out of the notes of failures. The folder must be locked.
void withhold_unkeyed_digests(const io::Path& folder, Context& context);

/// Moves the results of a BIDS folder that pipelines would misread, and their tables, to the
/// folder's state. A merge leaves a folder that has only such results as it is. The folder must be
/// locked.
void set_aside_own_numbers(const BatchRequest& batch, Context& context);

/// For a merge: an item whose results lie under an earlier release's name gets that name.
void take_earlier_names(std::vector<Item>& items, const io::Path& folder);

}  // namespace voxseg::run
