#include "core/run/batch/bids.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/io/byte_source.hpp"
#include "core/run/outputs.hpp"
#include "core/view/palette.hpp"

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

Json description_of(const io::Path& dataset) {
  const io::Path path = dataset / kDescription;
  const Json json =
      parse_or_null(concerning(path, [&] { return io::open_file(path)->read_text(1 << 24); }));
  return json.is_object() ? json : Json::object();
}

/// For a suffix such as "T1w".
std::vector<Item> scans_with(const io::Path& dataset, const std::string& suffix) {
  const std::string ending = "_" + suffix + ".nii";
  const std::string title = to_text(description_of(dataset).value("Name", Json()));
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
                         .folder = file.parent_path().lexically_relative(dataset),
                         .dataset = Digest().add(title).text()});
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

std::map<io::Path, Json> bids_sidecars(const Item& item, const SegmentRequest& request,
                                       std::span<const ClassSummary> classes) {
  if (!item.dataset) return {};
  std::map<io::Path, Json> sidecars;
  const auto add = [&](io::Path volume, std::string_view description) -> Json& {
    Json& fields = sidecars[volume.replace_extension().replace_extension(".json")];
    fields["Description"] = description;
    if (item.name.find("_space-") == std::string::npos) fields["SpatialReference"] = "orig";
    if (item.name.find("_res-") != std::string::npos) fields["Resolution"] = "That of the input";
    return fields;
  };
  add(request.output, "Each voxel's class");
  for (const auto& [output, path] : request.outputs) {
    const OutputSpec& spec = spec_of(output);
    if (spec.bids_description.empty()) continue;
    Json& fields = add(path, spec.bids_description);
    if (spec.volumes != Volumes::classes) continue;
    Json& names = fields["LabelMap"];
    for (const ClassSummary& row : classes) names.push_back(view::title_of(row));
  }
  return sidecars;
}

void check_is_derivatives(const io::Path& folder) {
  const Json::json_pointer maker("/GeneratedBy/0/Name");
  if (!is_bids_dataset(folder)) return;
  if (const Json earlier = description_of(folder);
      !earlier.contains(maker) || earlier[maker] != "voxseg") {
    throw Error(Fault::output, folder, "it is a BIDS dataset that voxseg did not make",
                "Choose a folder of its own, such as derivatives/voxseg");
  }
}

void describe_derivatives(const io::Path& folder, io::PendingOutputs& outputs) {
  const auto write = [&](const char* name, const std::string& text) {
    outputs.write(folder / name, text, io::PendingOutputs::Guard::none);
  };
  if (!is_bids_dataset(folder)) {
    write(kDescription,
          to_text({{"Name", "voxseg tissue classes"},
                   {"BIDSVersion", "1.10.0"},
                   {"DatasetType", "derivative"},
                   {"GeneratedBy", {{{"Name", "voxseg"}, {"Version", VOXSEG_VERSION}}}}}));
  } else {
    Json earlier = description_of(folder);
    if (std::exchange(earlier["GeneratedBy"][0]["Version"], VOXSEG_VERSION) != VOXSEG_VERSION)
      write(kDescription, to_text(earlier));
  }
  if (entries_of(folder, "README").empty())
    write("README",
          "Tissue classes that voxseg found in the scans of a BIDS dataset. index.html shows each "
          "subject,\n"
          "volumes.tsv has the volumes, and each *_dseg.json has the options that were used.\n");
  std::string ignored = exists(folder / ".bidsignore")
                            ? io::open_file(folder / ".bidsignore")->read_text(1 << 24)
                            : "";
  const std::size_t before = ignored.size();
  std::vector<std::string> lines{"index.html", "volumes.tsv", "failures.tsv", "labels.*",
                                 "*_preview.png"};
  for (const OutputSpec& spec : output_specs()) {
    if (!spec.joined.empty()) lines.emplace_back(spec.joined);
    if (spec.bids_description.empty()) lines.push_back(fmt::format("*{}", spec.ending));
  }
  for (const std::string& line : lines) {
    if (("\n" + ignored).find("\n" + line) == std::string::npos)
      ignored.append(ignored.empty() || ignored.ends_with('\n') ? "" : "\n")
          .append(line)
          .append("\n");
  }
  if (ignored.size() > before) write(".bidsignore", ignored);
  outputs.commit();
}

}  // namespace voxseg::run
