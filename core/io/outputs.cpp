#include "core/io/outputs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <random>
#include <set>

#include "core/base/digest.hpp"
#include "core/base/error.hpp"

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

/// Beside the target, so that renaming is atomic; hidden, so that no pattern picks it up.
std::pair<Descriptor, Path> create_temporary(const Path& path, const Path& target) {
  std::random_device random;
  while (true) {
    const Path temporary =
        target.parent_path() / fmt::format(".voxseg-{:08x}{:08x}.part", random(), random());
    Descriptor file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file) throw cannot_write(path, errno);
    // Until it is locked, another process may take it for abandoned.
    flock(file.get(), LOCK_EX);
    if (status_of(temporary)) return {std::move(file), temporary};
  }
}

void write_all(const Descriptor& file, const Path& path,
               const std::vector<std::string_view>& parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t count = ::write(file.get(), part.data(), part.size());
      if (count < 0 && errno != EINTR) throw cannot_write(path, errno);
      if (count > 0) part.remove_prefix(static_cast<std::size_t>(count));
    }
  }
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

PendingOutputs::~PendingOutputs() {
  const std::lock_guard lock(shared_->mutex);
  shared_->pending.remove_if([this](const Pending& file) {
    if (file.owner == this) unlink(file.temporary.c_str());
    return file.owner == this;
  });
}

void PendingOutputs::write(const Path& path, const std::vector<std::string_view>& parts) {
  check_not_inputs({path}, shared_->inputs);
  Descriptor file;
  const bool stream = is_stream(path);
  if (stream) {
    file = Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!file) throw cannot_write(path, errno);
  } else {
    const Path target = target_of(path);
    const std::lock_guard lock(shared_->mutex);
    auto [created, temporary] = create_temporary(path, target);
    shared_->pending.push_back(
        {this, temporary, target, Descriptor(fcntl(created.get(), F_DUPFD_CLOEXEC, 0))});
    file = std::move(created);
    // A file system without permissions refuses, and loses nothing by it.
    if (const auto earlier = status_of(target)) fchmod(file.get(), earlier->st_mode & 0777);
  }
  write_all(file, path, parts);
  // Network file systems report a full disk only now. EINVAL: this one cannot sync.
  if (!stream && fsync(file.get()) != 0 && errno != EINVAL) throw cannot_write(path, errno);
  if (close(file.release()) != 0) throw cannot_write(path, errno);
  if (!keeps_digests_) return;
  Digest digest;
  for (const std::string_view part : parts) digest.add(part);
  digests_[path.filename()] = digest.text();
}

void PendingOutputs::commit() {
  const std::lock_guard lock(shared_->mutex);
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

void remove_abandoned(const Path& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(".voxseg-") || !name.ends_with(".part")) continue;
    const Descriptor file(open(entry->path().c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0) unlink(entry->path().c_str());
  }
}

}  // namespace voxseg::io
