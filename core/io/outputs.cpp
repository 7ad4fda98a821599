#include "core/io/outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <optional>
#include <random>
#include <set>

#include "core/base/digest.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/seal.hpp"

namespace voxseg::io {
namespace {

Error cannot_write(const Path& path, int code) {
  const char* remedy = "Check the disk, or choose another place";
  if (code == ENOSPC || code == EDQUOT) remedy = "Free some space, or choose another disk";
  if (code == EFBIG) remedy = "Raise the limit on file size, or choose another disk";
  if (code == EACCES || code == EPERM || code == EROFS) {
    remedy = "Check the permissions, or choose another place";
  }
  if (code == ENOENT || code == ENOTDIR) {
    return {Fault::output, path, "its folder does not exist", "Create the folder first"};
  }
  if (code == EISDIR) return {Fault::output, path, "it is a folder", "Give the name of a file"};
  if (code == ENAMETOOLONG) remedy = "Choose a shorter name";
  return {Fault::output, path, "it cannot be written (" + system_message(code) + ")", remedy};
}

std::optional<struct stat> status_of(const Path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

/// Such as /dev/null, /dev/stdout or a pipe, which renaming would destroy.
bool is_stream(const Path& path) {
  const auto status = status_of(path);
  const std::string name = path.string();
  return status && !S_ISDIR(status->st_mode) &&
         (!S_ISREG(status->st_mode) || name.starts_with("/dev/std") ||
          name.starts_with("/dev/fd/") || name.starts_with("/proc/self/fd/"));
}

/// Where any links lead, even if nothing is there yet.
Path target_of(const Path& path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  Path target = absolute(path, error);
  for (int links = 0; is_symlink(target, error); ++links) {
    if (links == kMostLinks) throw cannot_write(path, ELOOP);
    target = target.parent_path() / read_symlink(target, error);
  }
  const Path folder = canonical(target.parent_path(), error);
  if (error) throw cannot_write(path, error.value());
  return folder / target.filename();
}

/// It changes with the file.
std::array<std::int64_t, 4> stamp_of(const Path& path) {
  const auto status = status_of(path);
  if (!status) return {};
  return {status->st_size, static_cast<std::int64_t>(status->st_ino), status->st_mtim.tv_sec,
          status->st_mtim.tv_nsec};
}

bool is_replaceable(const std::optional<Seal>& seal) {
  return seal && seal->is_intact && seal->content != Content::edited;
}

/// It stands for all the processes whose numbers this one can look up.
std::string temporary_prefix() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code ignored;
  const Path numbers = std::filesystem::read_symlink("/proc/self/ns/pid", ignored);
  return ".voxseg-" + Digest().add(boot).add(numbers.native()).text().substr(0, 8) + "-";
}

}  // namespace

void check_outputs(const std::vector<Path>& outputs) {
  std::vector<Path> targets;
  for (const Path& path : outputs) {
    if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) throw cannot_write(path, errno);
    if (is_stream(path)) continue;
    std::error_code ignored;
    if (is_directory(path, ignored) || !path.has_filename()) throw cannot_write(path, EISDIR);
    const Path target = target_of(path);
    if (faccessat(AT_FDCWD, target.parent_path().c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
      throw cannot_write(path, errno);
    }
    if (std::find(targets.begin(), targets.end(), target) != targets.end()) {
      throw Error(Fault::usage, path, "it is named for two outputs", "Give each its own name");
    }
    targets.push_back(target);
  }
}

void check_not_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs) {
  std::set<std::pair<dev_t, ino_t>> read;
  for (const Path& input : inputs) {
    if (const auto status = status_of(input)) read.emplace(status->st_dev, status->st_ino);
  }
  for (const Path& output : outputs) {
    const auto written = status_of(output);
    if (written && read.contains({written->st_dev, written->st_ino})) {
      throw Error(Fault::output, output, "it is an input, which an output never replaces",
                  "Choose another name for the output");
    }
  }
}

void PendingOutputs::File::append(std::string_view bytes) const {
  if (!write_all(descriptor.get(), bytes)) throw cannot_write(path, errno);
}

PendingOutputs::~PendingOutputs() {
  discard({});
}

void PendingOutputs::discard(const Path& target) {
  const std::lock_guard lock(shared_->mutex);
  shared_->pending.remove_if([&](const Pending& file) {
    const bool is_meant = file.owner == this && (target.empty() || file.target == target);
    if (is_meant) unlink(file.temporary.c_str());
    return is_meant;
  });
}

void PendingOutputs::approve(const Path& path, const Path& copy) {
  const Path target = target_of(path);
  const std::lock_guard lock(shared_->mutex);
  shared_->approvals[target] = {stamp_of(target), copy};
}

bool PendingOutputs::is_approved(const Path& path) const {
  if (stamp_of(path).front() == 0 || is_stream(path)) return true;
  const Path target = target_of(path);
  const std::lock_guard lock(shared_->mutex);
  const auto found = shared_->approvals.find(target);
  return found != shared_->approvals.end() && found->second.stamp == stamp_of(target);
}

PendingOutputs::File PendingOutputs::begin(const Path& path) {
  check_not_protected(path);
  if (is_stream(path)) {
    Descriptor memory(memfd_create("output", MFD_CLOEXEC));
    if (!memory) throw cannot_write(path, errno);
    return {path, fmt::format("/proc/self/fd/{}", memory.get()), std::move(memory)};
  }
  // Beside the target, so that renaming is atomic.
  const Path target = target_of(path);
  const Path temporary = target.parent_path() / temporary_name(".part");
  discard(target);
  const std::lock_guard lock(shared_->mutex);
  Descriptor file(open(temporary.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) throw cannot_write(path, errno);
  shared_->pending.push_back({this, temporary, target});
  // A file system without permissions refuses, and loses nothing by it.
  if (const auto earlier = status_of(target)) fchmod(file.get(), earlier->st_mode & 0777);
  return {path, temporary, std::move(file)};
}

void PendingOutputs::end(File file, Guard guard) {
  const std::string beside =
      guard == Guard::sealed ? complete_seal(file.temporary, file.descriptor) : "";
  if (keeps_digests_ && guard == Guard::sealed)
    digests_[file.path.filename()] = digest_of_files({file.temporary});
  if (is_stream(file.path)) {
    const File stream{
        file.path, {}, Descriptor(open(file.path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC))};
    if (!stream.descriptor) throw cannot_write(file.path, errno);
    return stream.append(open_file(file.temporary)->read_text(SIZE_MAX));
  }
  // Network file systems report a full disk only now. EINVAL: this one cannot sync.
  if ((fsync(file.descriptor.get()) != 0 && errno != EINVAL) ||
      close(file.descriptor.release()) != 0)
    throw cannot_write(file.path, errno);
  if (guard == Guard::sealed) sealed_[target_of(file.path)] = beside;
  if (!beside.empty()) write(seal_beside(target_of(file.path)), beside, Guard::none);
}

void PendingOutputs::write(const Path& path, std::string_view bytes, Guard guard) {
  File file = begin(path);
  file.append(bytes);
  end(std::move(file), guard);
}

void PendingOutputs::commit() {
  for (const auto& [target, beside] : sealed_) {
    if (!is_approved(target) && !is_replaceable(read_seal(target))) {
      throw Error(Fault::output, target, "another program wrote it while voxseg was at work",
                  "Move it away, and run again");
    }
  }
  const std::lock_guard lock(shared_->mutex);
  for (const auto& [target, beside] : std::exchange(sealed_, {})) {
    // Wherever the process may be killed, the seals beside a table cover it.
    if (!beside.empty()) std::ofstream(seal_beside(target), std::ios::app) << beside;
    const auto approval = shared_->approvals.extract(target);
    if (approval && !approval.mapped().copy.empty() && exists(target))
      copy_file(target, approval.mapped().copy, std::filesystem::copy_options::overwrite_existing);
  }
  std::list<Pending>& pending = shared_->pending;
  for (auto file = pending.begin(); file != pending.end();) {
    const bool is_own = file->owner == this;
    if (is_own && std::rename(file->temporary.c_str(), file->target.c_str()) != 0)
      throw cannot_write(file->target, errno);
    file = is_own ? pending.erase(file) : std::next(file);
  }
}

std::unique_lock<std::mutex> PendingOutputs::abandon() {
  std::unique_lock lock(shared_->mutex);
  for (const Pending& file : shared_->pending) unlink(file.temporary.c_str());
  shared_->pending.clear();
  return lock;
}

std::string temporary_name(std::string_view suffix) {
  return fmt::format("{}{}-{:08x}{}", temporary_prefix(), getpid(), std::random_device()(), suffix);
}

std::vector<Path> live_temporaries(const Path& folder, std::string_view suffix,
                                   std::chrono::minutes patience) {
  const std::string here = temporary_prefix();
  std::vector<Path> live;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(".voxseg-") || !name.ends_with(suffix)) continue;
    const auto touched = entry.last_write_time(error);
    if (error) continue;
    const bool has_owner = name.find('-', here.size()) != std::string::npos;
    const bool is_live =
        name.starts_with(here)
            ? kill(static_cast<pid_t>(std::strtol(&name[here.size()], nullptr, 10)), 0) == 0 ||
                  errno == EPERM
            : has_owner && std::chrono::file_clock::now() - touched < patience;
    if (is_live) live.push_back(entry.path());
    if (!is_live) unlink(entry.path().c_str());
  }
  return live;
}

void make_folder(const Path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (!error && faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0)
    error.assign(errno, std::generic_category());
  if (error) {
    throw Error(Fault::output, folder,
                "it cannot be made a folder to write to (" + error.message() + ")",
                "Check the permissions, or choose another place");
  }
}

}  // namespace voxseg::io
