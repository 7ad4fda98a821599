// Output files that are either replaced whole or left as they were.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// Throws an output error unless each of `outputs` can be written, and is a file of its own.
/// A write-protected one passes, as a batch may have no need to write it.
void check_outputs(const std::vector<Path>& outputs);

/// Throws an output error for a file that nobody has the permission to write, as git-annex keeps
/// them. The system would let root do so.
void check_not_write_protected(const Path& output);

/// Throws an output error if one of `outputs` is one of `inputs`, under whatever name.
void check_not_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

/// Files that are written under temporary names, and take their own only when all are complete.
/// It removes what has not been committed. Any thread may abandon it.
class PendingOutputs {
 public:
  enum class Digests { none, kept };
  /// A sealed file replaces only what is sealed or approved.
  enum class Guard { sealed, none };

  /// One that is being written.
  struct File {
    Path path;
    Path temporary;
    Descriptor descriptor;

    void append(std::string_view bytes) const;
  };

  PendingOutputs() = default;
  /// It commits on its own, but is abandoned with `whole`.
  PendingOutputs(PendingOutputs& whole, Digests digests)
      : shared_(whole.shared_), keeps_digests_(digests == Digests::kept) {}
  PendingOutputs(const PendingOutputs&) = delete;
  PendingOutputs& operator=(const PendingOutputs&) = delete;
  ~PendingOutputs();

  /// No write may replace this input.
  void protect(const Path& input) { shared_->inputs.push_back(input); }
  void check_not_protected(const Path& output) const {
    check_not_inputs({output}, shared_->inputs);
  }

  /// The file may be replaced as long as it stays as it is now. It may be kept as `copy`, or under
  /// the `unused_name` for that.
  void approve(const Path& path, const Path& copy = {});
  /// Also true if nothing would be lost.
  [[nodiscard]] bool is_approved(const Path& path) const;

  /// It takes the place of one that was begun for that path.
  File begin(const Path& path);
  /// A device or a pipe is written now.
  void end(File file, Guard guard = Guard::sealed);
  void write(const Path& path, std::string_view bytes, Guard guard = Guard::sealed);

  /// In the order in which they were begun. They are on the disk when it returns.
  void commit();

  /// By the files' names, if they are kept.
  [[nodiscard]] const std::map<std::string, std::string>& digests() const { return digests_; }

  /// The blank seal for a report. It lists the tables since the last commit.
  [[nodiscard]] std::string seal_with_tables() const;

  /// Removes the temporary files. Nothing is written or committed while the lock is held, so a
  /// process that is about to die keeps it.
  std::unique_lock<std::mutex> abandon();

 private:
  struct Pending {
    const PendingOutputs* owner;
    Path temporary;
    Path target;
  };
  struct Approval {
    std::array<std::int64_t, 4> stamp;
    Path copy;
  };
  struct Shared {
    std::mutex mutex;
    std::list<Pending> pending;
    std::vector<Path> inputs;
    std::map<Path, Approval> approvals;
  };

  /// Those of its own for the target, or for any if that is empty.
  void discard(const Path& target);

  /// Returns their folders.
  std::set<Path> rename_all();

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  /// The targets of the sealed files, each with the seal that goes beside it, if one does.
  std::map<Path, std::string> sealed_;
  std::string table_digests_;
  bool keeps_digests_ = false;
  std::map<std::string, std::string> digests_;
};

/// The path itself or, if that is taken, one with a number before its suffix.
Path unused_name(const Path& path);

/// An unused, hidden name beside the file, such as .NAME.bak.
Path backup_name(const Path& path);

/// Hidden, so that no pattern picks it up; it says which process on which machine made it.
std::string temporary_name(std::string_view suffix);

/// Removes the temporary files of processes that have ended, and lists the others with the suffix.
/// One of another machine counts as abandoned once it has not been touched for `patience`, by the
/// clock of the folder's file system.
std::vector<Path> live_temporaries(const Path& folder, std::string_view suffix,
                                   std::chrono::minutes patience);

/// With its parents. Throws an output error unless it can then be written to.
void make_folder(const Path& folder);

}  // namespace voxseg::io
