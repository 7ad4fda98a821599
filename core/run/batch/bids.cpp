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

}  // namespace

bool is_bids_dataset(const io::Path& path) {
  std::error_code ignored;
  return exists(path / kDescription, ignored);
}

std::vector<Item> bids_items(const io::Path& dataset, std::optional<Preset> preset) {
  const std::string suffix = preset == Preset::brain_t2 ? "_T2w" : "_T1w";
  std::vector<Item> items;
  for (const io::Path& subject : entries_of(dataset, "sub-")) {
    std::vector<io::Path> sessions = entries_of(subject, "ses-");
    sessions.insert(sessions.begin(), subject);
    for (const io::Path& session : sessions) {
      for (const io::Path& file : entries_of(session / "anat", "sub-")) {
        const std::string name = file.filename();
        const bool is_scan = name.ends_with(suffix + ".nii") || name.ends_with(suffix + ".nii.gz");
        const bool is_magnitude =
            name.find("_part-") == std::string::npos || name.find("_part-mag") != std::string::npos;
        if (!is_scan || !is_magnitude) continue;
        // The suffix gives way to "dseg", so a T2w's results must differ from a T1w's before that.
        std::string stem = name.substr(0, name.rfind(suffix));
        if (suffix == "_T2w")
          stem += stem.find("_desc-") == std::string::npos ? "_desc-T2w" : "T2w";
        items.push_back({.name = stem,
                         .inputs = {file},
                         .folder = file.parent_path().lexically_relative(dataset)});
      }
    }
  }
  if (items.empty()) {
    throw Error(Fault::input, dataset,
                "this BIDS dataset has no sub-*/[ses-*/]anat/*" + suffix + ".nii[.gz]",
                "Name its scans as items, or with --list; --preset brain-t2 takes T2w scans");
  }
  return items;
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
                 "*_fractions.nii.gz\n*_uncertainty.nii.gz\n*_bias.nii.gz\n*_corrected.nii.gz\n"});
  outputs.commit();
}

}  // namespace voxseg::run
