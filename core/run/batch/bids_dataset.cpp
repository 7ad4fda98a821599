#include "core/run/batch/bids_dataset.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"
#include "core/base/lower_case.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/text.hpp"
#include "core/run/batch/bids_derivatives.hpp"

namespace voxseg::run {
namespace {

struct BidsScan {
  io::Path path;
  /// The entities, such as sub-01_run-2, and the suffix, such as T1w.
  std::string stem;
  std::string suffix;
  bool is_used = false;

  [[nodiscard]] bool has_contrast(const std::string& contrast) const {
    const std::string part = entity_of(stem, "part");
    return lower_case(suffix) == lower_case(contrast) && (part.empty() || part == "mag");
  }
};

using Session = std::vector<BidsScan>;

struct BidsSubject {
  io::Path folder;
  std::vector<Session> sessions;
};

Session scans_in(const io::Path& folder) {
  Session scans;
  for (const io::Path& file : entries_of(folder, "sub-")) {
    const io::Path plain = file.extension() == ".gz" ? file.stem() : file.filename();
    const std::string name = plain.stem();
    if (const std::size_t last = name.rfind('_');
        plain.extension() == ".nii" && last != std::string::npos)
      scans.push_back({file, name.substr(0, last), name.substr(last + 1)});
  }
  return scans;
}

std::vector<BidsSubject> subjects_in(const io::Path& dataset) {
  std::vector<BidsSubject> subjects;
  for (const io::Path& folder : entries_of(dataset, "sub-")) {
    // A link that leads nowhere may be a subject who has not been fetched.
    if (std::error_code ignored; is_regular_file(folder, ignored)) continue;
    BidsSubject& subject = subjects.emplace_back(BidsSubject{folder, {}});
    for (const io::Path& own : anatomy_folders(folder)) subject.sessions.push_back(scans_in(own));
  }
  return subjects;
}

/// As the dataset spells it, if it has such a scan.
std::optional<std::string> spelling_of(const std::string& contrast,
                                       const std::vector<BidsSubject>& subjects) {
  for (const BidsSubject& subject : subjects) {
    for (const Session& session : subject.sessions) {
      for (const BidsScan& scan : session) {
        if (scan.has_contrast(contrast)) return scan.suffix;
      }
    }
  }
  return std::nullopt;
}

std::vector<std::string> named_contrasts(const BatchRequest& batch) {
  std::vector<std::string> contrasts;
  std::set<std::string> seen;
  for (std::string text : batch.contrasts) {
    std::ranges::replace_if(
        text, [](char c) { return c == ';' || c == ' '; }, ',');
    for (const io::TableRow& row : io::parse_table(text, ',')) {
      std::ranges::copy_if(row.cells, std::back_inserter(contrasts), [&](const std::string& cell) {
        return !cell.empty() && seen.insert(lower_case(cell)).second;
      });
    }
  }
  if (contrasts.empty())
    throw Error(Fault::usage, "--contrasts", "it names none", "Give suffixes such as T1w,FLAIR");
  return contrasts;
}

/// One contrast leads for all subjects, as contrasts differ in their volumes.
std::vector<std::string> contrasts_for(const BatchRequest& batch,
                                       const std::vector<BidsSubject>& subjects,
                                       spdlog::logger& log) {
  const auto lacking = [](const std::string& contrast) {
    return "this BIDS dataset has no sub-*/[ses-*/]anat/*_" + contrast + ".nii[.gz]";
  };
  constexpr const char* kRemedy =
      "Choose its scans with --contrasts, or name them as items or with --list";
  if (batch.contrasts.empty()) {
    std::vector<std::string> choices{batch.each.preset == Preset::brain_t2 ? "T2w" : "T1w"};
    if (batch.each.preset == Preset::brain)
      choices.insert(choices.end(), {"UNIT1", "T2w", "FLAIR"});
    for (const std::string& choice : choices) {
      if (spelling_of(choice, subjects)) return {choice};
    }
    throw input_error(lacking(choices.front()), kRemedy);
  }
  std::vector<std::string> contrasts;
  for (const std::string& contrast : named_contrasts(batch)) {
    const std::optional<std::string> spelling = spelling_of(contrast, subjects);
    if (!spelling && contrasts.empty()) throw input_error(lacking(contrast), kRemedy);
    spelling ? contrasts.push_back(*spelling) : log.warn("--contrasts: {}", lacking(contrast));
  }
  return contrasts;
}

/// The entities that two scans share, less those in which they differ.
int likeness(const BidsScan& a, const BidsScan& b) {
  int sum = 0;
  for (const char* key : {"task", "acq", "ce", "rec", "run", "echo", "chunk", "space", "desc"})
    sum += entity_of(a.stem, key) == entity_of(b.stem, key) ? 1 : -1;
  return sum;
}

/// Of several scans of the contrast, the item gets the one that is named most like its first.
void add_channel(Item& item, const BidsScan& lead, const std::string& contrast, Session& session) {
  std::vector<BidsScan*> scans;
  for (BidsScan& scan : session) {
    if (scan.has_contrast(contrast)) scans.push_back(&scan);
  }
  if (scans.empty()) return;
  std::ranges::stable_sort(scans, std::greater(),
                           [&](const BidsScan* scan) { return likeness(lead, *scan); });
  if (scans.size() > 1 && likeness(lead, *scans[0]) == likeness(lead, *scans[1])) {
    item.warnings.push_back(
        fmt::format("of the session's {} scans, the first is taken: {}", contrast, scans[0]->stem));
  }
  scans[0]->is_used = true;
  item.inputs.push_back(scans[0]->path);
  item.contrasts.push_back(contrast);
}

std::vector<Item> items_of(BidsSubject& subject, const std::vector<std::string>& contrasts,
                           const SegmentRequest& each) {
  const std::string& first = contrasts.front();
  const io::Path dataset = subject.folder.parent_path();
  std::vector<Item> items;
  std::set<std::string> others;
  for (Session& session : subject.sessions) {
    for (BidsScan& scan : session) {
      others.insert(scan.suffix);
      if (!scan.has_contrast(first)) continue;
      scan.is_used = true;
      Item& item =
          items.emplace_back(Item{.name = derivative_name(scan.stem, first, each),
                                  .inputs = {scan.path},
                                  .folder = scan.path.parent_path().lexically_relative(dataset),
                                  .contrasts = {first}});
      for (const std::string& other : std::span(contrasts).subspan(1))
        add_channel(item, scan, other, session);
    }
  }
  if (!items.empty()) return items;
  const std::string name = subject.folder.filename();
  const std::string cause =
      fmt::format("the subject has no {} scan{}{}", first, others.empty() ? "" : ", but only ",
                  fmt::join(others, ", "));
  return {{.name = derivative_name(name, first, each),
           .inputs = {subject.folder},
           .folder = io::Path(name) / "anat",
           .contrasts = {first},
           .fault = input_error(cause, "Add one, or choose another contrast with --contrasts")}};
}

void log_unused(const std::vector<BidsSubject>& subjects, spdlog::logger& log) {
  std::map<std::string, std::size_t> unused;
  std::size_t count = 0;
  for (const BidsSubject& subject : subjects) {
    for (const Session& session : subject.sessions) {
      for (const BidsScan& scan : session) {
        if (scan.is_used) continue;
        ++unused[scan.suffix];
        ++count;
      }
    }
  }
  std::vector<std::string> parts;
  parts.reserve(unused.size());
  for (const auto& [suffix, own] : unused) parts.push_back(fmt::format("{} {}", own, suffix));
  if (count > 0) {
    log.info("{} of the dataset's anatomical scans go unused ({}); --contrasts chooses them", count,
             fmt::join(parts, ", "));
  }
}

}  // namespace

bool is_bids_dataset(const io::Path& path) {
  std::error_code ignored;
  return exists(path / kBidsDescription, ignored);
}

Json description_of(const io::Path& dataset) {
  const io::Path path = dataset / kBidsDescription;
  const Json json =
      parse_or_null(concerning(path, [&] { return io::open_file(path)->read_text(1 << 24); }));
  return json.is_object() ? json : Json::object();
}

std::string dataset_digest(const io::Path& dataset) {
  return Digest().add(to_text(description_of(dataset).value("Name", Json()))).text();
}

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

std::vector<io::Path> anatomy_folders(const io::Path& subject) {
  std::vector<io::Path> folders{subject / "anat"};
  for (const io::Path& session : entries_of(subject, "ses-")) folders.push_back(session / "anat");
  return folders;
}

std::vector<Item> bids_items(const io::Path& dataset, const BatchRequest& batch,
                             spdlog::logger& log) {
  std::vector<BidsSubject> subjects = subjects_in(dataset);
  const std::vector<std::string> contrasts =
      concerning(dataset, [&] { return contrasts_for(batch, subjects, log); });
  std::vector<Item> items;
  for (BidsSubject& subject : subjects)
    std::ranges::move(items_of(subject, contrasts, batch.each), std::back_inserter(items));
  const std::string digest = dataset_digest(dataset);
  for (Item& item : items) item.dataset = {dataset, digest};
  log_unused(subjects, log);
  return items;
}

std::string entity_of(std::string_view name, std::string_view key) {
  const std::string all = fmt::format("_{}_", name);
  const std::size_t at = all.find(fmt::format("_{}-", key));
  if (at == std::string::npos) return "";
  const std::size_t begin = at + key.size() + 2;
  return all.substr(begin, all.find('_', begin) - begin);
}

}  // namespace voxseg::run
