#include "core/run/batch/records.hpp"

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/text_file.hpp"
#include "core/run/atlas_files.hpp"
#include "core/run/labelling.hpp"
#include "core/run/options/values.hpp"
#include "core/run/resolve.hpp"

namespace voxseg::run {
namespace {

io::Path failure_note(const io::Path& folder, const Item& item) {
  return state_folder(folder) / (Digest().add(item.file("").native()).text() + ".failed");
}

std::optional<std::string> text_if_there(const io::Path& path) {
  try {
    return io::read_text_file(path);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_sound_class(const Json& row) {
  const auto has_numbers = [&](const char* key) {
    return row.contains(key) && row[key].is_array() && !row[key].empty();
  };
  return has_numbers("mean") && has_numbers("sd") &&
         row.value("label", Json()).is_number_integer() &&
         row.value("voxels", Json()).is_number() && row.value("volume_ml", Json()).is_number() &&
         row.value("name", Json("")).is_string();
}

}  // namespace

io::Path state_folder(const io::Path& folder) {
  return folder / ".voxseg";
}

Json read_report(const io::Path& folder, const Item& item) {
  const Json report =
      Json::parse(text_if_there(folder / item.file(kReportEnding)).value_or(""), nullptr, false);
  const auto has_text = [&](const char* key) {
    return report["item"].value(key, Json()).is_string();
  };
  const auto has_classes = [&](const char* key) {
    return report[key].is_array() &&
           std::all_of(report[key].begin(), report[key].end(), is_sound_class);
  };
  const bool is_sound =
      report.contains("item") && report["item"].is_object() &&
      std::ranges::all_of(std::array{"source", "scan_digest", "options_digest"}, has_text) &&
      report["item"].value("revision", Json(0)).is_number_integer() && report.contains("classes") &&
      has_classes("classes") &&
      (!report.contains("structures") ||
       (has_classes("structures") && report.value("intracranial_ml", Json()).is_number()));
  return is_sound ? report : Json::object();
}

Json recorded_files(const io::Path& folder, const Item& item) {
  const Json files = read_report(folder, item).value("item", Json::object()).value("files", Json());
  return files.is_object() ? files : Json::object();
}

int recorded_revision(const Json& report) {
  return report["item"].value("revision", 0);
}

Json record_of(const Item& item, const SegmentRequest& request, const Subject& subject) {
  std::vector<io::Path> others = subject.overlay_files();
  if (request.model) others.push_back(*request.model);
  if (const auto atlas = atlas_file(request.atlas)) others.push_back(*atlas);
  std::string others_digest = io::digest_of_files(others);
  // The options' digest does not tell it from the preset's own, within which the brain is found.
  if (request.subject.mask == kNonzeroMask && may_use_atlas(request)) others_digest += " nonzero";
  // Nor this from the ct preset's.
  if (request.subject.mask == kNoMask) others_digest += " none";
  return {{"name", item.name},
          {"source", item.source().string()},
          {"scan_digest", subject.scan_digest()},
          {"others_digest", others_digest},
          {"options_digest", options_digest(request)},
          {"revision", kRevision}};
}

bool is_finished(const io::Path& folder, const Item& item, const SegmentRequest& request,
                 const Json& record) {
  const Json report = read_report(folder, item);
  if (report.empty() || recorded_revision(report) != kRevision) return false;
  const Json& earlier = report["item"];
  for (const char* key : {"scan_digest", "others_digest", "options_digest"}) {
    if (earlier.value(key, Json()) != record[key]) return false;
  }
  const Json files = earlier.value("files", Json());
  return std::ranges::all_of(outputs_of(request, request.further), [&](const io::Path& path) {
    std::error_code ignored;
    const std::string name = path.filename();
    return path == request.report || (files.contains(name) && is_regular_file(path, ignored) &&
                                      files[name] == io::digest_of_files({path}));
  });
}

void warn_of_earlier_outputs(const io::Path& folder, const Item& item,
                             const SegmentRequest& request, spdlog::logger& log) {
  const std::vector<io::Path> outputs = outputs_of(request, request.further);
  const Json files = recorded_files(folder, item);
  for (const auto& file : files.items()) {
    const io::Path path = folder / item.folder / file.key();
    if (std::error_code ignored; !is_regular_file(path, ignored)) continue;
    if (std::ranges::find(outputs, path) == outputs.end()) {
      log.warn("{} is from an earlier run, and will not match the new labels", file.key());
    } else if (file.value() != io::digest_of_files({path})) {
      log.warn("{} has changed since it was written, and is replaced", file.key());
    }
  }
}

std::optional<std::string> read_failure(const io::Path& folder, const Item& item) {
  return text_if_there(failure_note(folder, item));
}

void note_failure(const io::Path& folder, const Item& item, const std::string& message,
                  io::PendingOutputs& outputs) {
  outputs.write(failure_note(folder, item), {message});
  outputs.commit();
}

void forget_failure(const io::Path& folder, const Item& item) {
  std::error_code ignored;
  remove(failure_note(folder, item), ignored);
}

}  // namespace voxseg::run
