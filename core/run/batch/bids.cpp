#include "core/run/batch/bids.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/io/text_file.hpp"
#include "core/run/json.hpp"

namespace voxseg::run {
namespace {

constexpr const char* kDescription = "dataset_description.json";

/// In order, so that every shard finds the same.
std::vector<io::Path> entries_of(const io::Path& folder, std::string_view start) {
  std::vector<io::Path> entries;
  std::error_code error;
  if (!is_directory(folder, error)) return entries;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (entry.path().filename().native().starts_with(start)) entries.push_back(entry.path());
  }
  if (error) {
    throw Error(Fault::input, folder, "it cannot be listed (" + error.message() + ")",
                "Check its permissions");
  }
  std::ranges::sort(entries);
  return entries;
}

/// For a suffix such as "T1w".
std::vector<Item> scans_with(const io::Path& dataset, const std::string& suffix) {
  const std::string ending = "_" + suffix + ".nii";
  std::vector<Item> items;
  for (const io::Path& subject : entries_of(dataset, "sub-")) {
    std::vector<io::Path> sessions = entries_of(subject, "ses-");
    sessions.insert(sessions.begin(), subject);
    for (const io::Path& session : sessions) {
      for (const io::Path& file : entries_of(session / "anat", "sub-")) {
        const std::string name = file.filename();
        const bool is_scan = name.ends_with(ending) || name.ends_with(ending + ".gz");
        const bool is_magnitude =
            name.find("_part-") == std::string::npos || name.find("_part-mag") != std::string::npos;
        if (!is_scan || !is_magnitude) continue;
        // The suffix gives way to "dseg", so other results must differ from a T1w's before that.
        std::string stem = name.substr(0, name.rfind(ending));
        if (suffix != "T1w")
          stem += stem.find("_desc-") == std::string::npos ? "_desc-" + suffix : suffix;
        items.push_back({.name = stem,
                         .inputs = {file},
                         .folder = file.parent_path().lexically_relative(dataset)});
      }
    }
  }
  return items;
}

/// The first that a dataset has counts for all subjects, as contrasts differ in their volumes.
std::vector<std::string> suffixes_for(std::optional<Preset> preset) {
  if (preset == Preset::brain) return {"T1w", "UNIT1", "T2w", "FLAIR"};
  return {preset == Preset::brain_t2 ? "T2w" : "T1w"};
}

}  // namespace

bool is_bids_dataset(const io::Path& path) {
  std::error_code ignored;
  return exists(path / kDescription, ignored);
}

std::vector<Item> bids_items(const io::Path& dataset, std::optional<Preset> preset) {
  const std::vector<std::string> suffixes = suffixes_for(preset);
  for (const std::string& suffix : suffixes) {
    if (std::vector<Item> items = scans_with(dataset, suffix); !items.empty()) return items;
  }
  throw Error(Fault::input, dataset,
              "this BIDS dataset has no sub-*/[ses-*/]anat/*_" + suffixes.front() + ".nii[.gz]",
              "Name its scans as items, or with --list; --preset brain also takes UNIT1, T2w and "
              "FLAIR scans");
}

void describe_derivatives(const io::Path& folder, io::PendingOutputs& outputs) {
  if (is_bids_dataset(folder)) {
    const Json earlier = Json::parse(io::read_text_file(folder / kDescription), nullptr, false);
    const Json::json_pointer maker("/GeneratedBy/0/Name");
    if (!earlier.contains(maker) || earlier[maker] != "voxseg") {
      throw Error(Fault::output, folder, "it is a BIDS dataset that voxseg did not make",
                  "Choose a folder of its own, such as derivatives/voxseg");
    }
  }
  outputs.write(folder / kDescription,
                {to_text({{"Name", "voxseg tissue classes"},
                          {"BIDSVersion", "1.8.0"},
                          {"DatasetType", "derivative"},
                          {"GeneratedBy", {{{"Name", "voxseg"}, {"Version", VOXSEG_VERSION}}}}})});
  outputs.write(folder / ".bidsignore",
                {"index.html\nvolumes.tsv\nfailures.tsv\nlabels.*\n*_preview.png\n*_model.json\n"
                 "*_fractions.nii.gz\n*_uncertainty.nii.gz\n*_bias.nii.gz\n*_corrected.nii.gz\n"
                 "*_structures.nii.gz\n"});
  outputs.commit();
}

}  // namespace voxseg::run
