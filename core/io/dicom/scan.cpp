#include "core/io/dicom/scan.hpp"

#include <algorithm>
#include <set>

#include "core/io/byte_source.hpp"
#include "core/io/jobs.hpp"
#include "core/io/numbered_files.hpp"

namespace voxseg::io::dicom {
namespace {

constexpr std::size_t kMaxFiles = 1000000;
constexpr std::ptrdiff_t kMaxDepth = 32;

/// Follows links to folders, and lists each folder once.
std::vector<Path> list_files(const Path& root, Depth depth) {
  std::vector<Path> files;
  std::set<Path> seen;
  for (std::vector<Path> folders{root}; !folders.empty();) {
    const Path folder = std::move(folders.back());
    folders.pop_back();
    if (std::distance(folder.begin(), folder.end()) >
        std::distance(root.begin(), root.end()) + kMaxDepth)
      throw input_error("its folders are nested more than 32 deep", "Name the folder of one study");
    try {
      if (!seen.insert(canonical(folder)).second) continue;
      for (const auto& entry : std::filesystem::directory_iterator(folder)) {
        std::error_code ignored;
        const std::string name = entry.path().filename();
        if (entry.is_directory(ignored)) {
          const bool is_system = name.starts_with('.') || name == "lost+found";
          if (depth == Depth::nested && !is_system) folders.push_back(entry.path());
        } else if (!entry.is_other(ignored)) {
          files.push_back(entry.path());
        }
      }
    } catch (const std::filesystem::filesystem_error& error) {
      throw input_error("the folder cannot be listed (" + error.code().message() + ")",
                        "Check its permissions")
          .about(folder);
    }
    if (files.size() > kMaxFiles) {
      throw input_error("it holds more than a million files", "Name the folder of one study");
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

bool has_dicom_suffix(const Path& path) {
  const std::set<Path> suffixes{".dcm", ".DCM", ".ima", ".IMA"};
  return suffixes.contains(path.extension()) && !path.filename().string().starts_with('.');
}

struct Finding {
  std::optional<File> file;
  /// Why a file that shows no DICOM signature could not be read as DICOM either.
  std::optional<Error> doubt;
  /// It is too short for a signature, or cannot be opened.
  bool shows_nothing = true;
  bool has_signature = false;
};

Finding examine(Worker& worker, const Path& path) {
  Finding finding;
  std::string head;
  try {
    head = open_contents(path)->read_text(132);
    finding.shows_nothing = head.size() < 132 && head.find_first_not_of('\0') >= 128;
    if (has_signature(head) || may_lack_signature(head)) {
      finding.file = ask_dicom_description(worker, path);
    } else {
      finding.doubt = damaged(std::string(head.empty() ? "it is empty" : "it is not DICOM") +
                              ", but is named like a slice");
    }
  } catch (const Error& error) {
    finding.has_signature = has_signature(head);
    finding.doubt = error;
  }
  return finding;
}

}  // namespace

std::vector<File> scan_folder(const Path& folder, Depth depth, std::vector<Worker>& workers) {
  const std::vector<Path> paths = list_files(folder, depth);
  std::vector<Finding> findings(paths.size());
  std::vector<File> files;
  for_each_with(workers, paths.size(), [&](Worker& worker, std::size_t index) {
    findings[index] = examine(worker, paths[index]);
  });
  std::set<Path> slice_patterns;
  for (Finding& finding : findings) {
    if (!finding.file) continue;
    if (!finding.file->frames.empty()) slice_patterns.insert(pattern_of(finding.file->path));
    files.push_back(std::move(*finding.file));
  }
  // Without one whole image, nothing says whom the paths may name.
  const bool names_patient =
      slice_patterns.empty() || std::ranges::any_of(files, &File::names_patient);
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const Finding& finding = findings[index];
    const Path& path = paths[index];
    if (finding.doubt && (finding.has_signature || slice_patterns.contains(pattern_of(path)) ||
                          (finding.shows_nothing && has_dicom_suffix(path)))) {
      throw about_file(*finding.doubt, folder, path, names_patient)
          .followed_by(" If it is no part of the scan, move it out of the folder.");
    }
  }
  return files;
}

Error about_file(const Error& error, const Path& folder, const Path& file, bool names_patient) {
  const Path shown = folder / shown_name(file.lexically_relative(folder), names_patient);
  return Error(error.fault(), shown.lexically_normal(), error.text()).followed_by(error.details());
}

}  // namespace voxseg::io::dicom
