// The scans of a dataset in the Brain Imaging Data Structure.
#pragma once

#include "core/run/batch/item.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {

constexpr const char* kBidsDescription = "dataset_description.json";

bool is_bids_dataset(const io::Path& path);

/// An empty object if it cannot be parsed.
Json description_of(const io::Path& dataset);

/// The digest of its name, which tells it from another that has been mounted in its place.
std::string dataset_digest(const io::Path& dataset);

/// Those whose names begin so. They are in order, so that every shard finds the same.
std::vector<io::Path> entries_of(const io::Path& folder, std::string_view start);

/// Such as sub-01/anat and sub-01/ses-a/anat, whether or not they are there.
std::vector<io::Path> anatomy_folders(const io::Path& subject);

/// An item for each scan of the first contrast, with the session's other contrasts as its further
/// channels, and one that fails for each subject without such a scan. Their outputs mirror its
/// folders.
std::vector<Item> bids_items(const io::Path& dataset, const BatchRequest& batch,
                             spdlog::logger& log);

/// The value that a name such as sub-01_ses-a has for a key such as "ses", or "".
std::string entity_of(std::string_view name, std::string_view key);

}  // namespace voxseg::run
