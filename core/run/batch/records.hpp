// What a batch's folder remembers of an item. Its report is written last, and says what the results
// were made from; a failure leaves a note.
#pragma once

#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

/// Hidden, in the batch's folder.
io::Path state_folder(const io::Path& folder);

/// Nothing if it cannot be read.
std::optional<std::string> text_if_there(const io::Path& path);

/// The digest of an item's options. A pseudonym's leaves out a UID that `--series` names, and its
/// record has a keyed digest of that.
std::string recorded_options(const Item& item, SegmentRequest request);

/// An empty object if there is none, or it is damaged.
Json read_report(const io::Path& folder, const Item& item);

/// Those that have such a file there. They have only their names and folders.
std::vector<Item> items_held_in(const io::Path& folder, std::string_view ending = kReportEnding);

/// The digests of its outputs but the report, by their names.
Json recorded_files(const io::Path& folder, const Item& item);

/// It rises whenever a version may give other results or records than the one before.
constexpr int kRevision = 10;
/// Of a report that is not empty.
int recorded_revision(const Json& report);

/// Keys of a record, under `--longitudinal`. Only a subject with several visits has the last two:
/// the name and the `inputs_digest` of each, and the names of those that were fitted together.
constexpr const char* kSubjectKey = "subject";
constexpr const char* kVisitsKey = "visits";
constexpr const char* kJoinedKey = "joined_visits";

/// Of all that a record's results come from, but for the other visits.
std::string inputs_digest(const Json& record);

/// The report's "item", without the outputs' digests.
Json record_of(const Item& item, const SegmentRequest& request, const Subject& subject);

/// Whether a report's "item" is of the file in that place, whatever it now holds.
bool has_same_source(const Json& record, const Item& item);

/// Whether the record's source has a digest by another key than the item's, and so may be any.
bool has_other_key(const Json& record, const Item& item);

/// False only if two records are of DICOM, have one key, and have no series in common.
bool has_same_series(const Json& earlier, const Json& record);

/// Throws an output error if the item's results are of other series, as when one disc has followed
/// another in the same place.
void check_same_series(const Item& item, const BatchRequest& batch, const Json& record);

/// Whether the labels in the folder are those that the record's report describes.
bool has_recorded_labels(const Item& item, const io::Path& folder, const Json& record);

/// Whether two records are of the same voxels, under the same options and with the same visits.
bool has_same_inputs(const Json& earlier, const Json& record);

/// Whether the report has what the request's outputs add to one. Their files may be those of an
/// earlier run, which a run for other outputs has kept.
bool has_measures(const Json& report, const SegmentRequest& request);

/// Whether the report has this record, and the outputs are still as it says.
bool is_finished(const Item& item, const BatchRequest& batch, const Json& record);

/// Throws an output error if doing the item would replace anything but its own earlier results.
void check_item_outputs(const Item& item, const BatchRequest& batch, Context& context);

/// Moves a file of the batch's folder to that place among the earlier ones in its state.
void move_to_earlier(const io::Path& folder, const io::Path& file, const io::Path& place);
/// The same under its own name, with a warning.
void set_aside(const io::Path& folder, const io::Path& file, Context& context);

/// For the outputs of an earlier run that this one does not write. Those that still hold go into
/// the record. The others would pass for new ones, and are moved to the folder's state. The labels
/// and the report of other voxels are copied there.
void keep_or_set_aside_outputs(const Item& item, const BatchRequest& batch, Json& record,
                               Context& context);

/// Only if it failed under the same command: a typo in one must not hide the results of another.
std::optional<std::string> read_failure(const Item& item, const BatchRequest& batch);
void note_failure(const Item& item, const BatchRequest& batch, const std::string& message,
                  io::PendingOutputs& outputs);
void forget_failure(const io::Path& folder, const Item& item);

}  // namespace voxseg::run
