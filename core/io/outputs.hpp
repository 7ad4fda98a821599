// Output files that are either replaced whole or left as they were.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/descriptor.hpp"

namespace voxseg::io {

/// Throws an output error unless each of `outputs` can be written, and is a file of its own.
void check_outputs(const std::vector<Path>& outputs);

/// Throws an output error if one of `outputs` is one of `inputs`, under whatever name.
void check_not_inputs(const std::vector<Path>& outputs, const std::vector<Path>& inputs);

/// Files that are written under temporary names, and take their own only when all are complete.
/// It removes what has not been committed. Any thread may abandon it.
class PendingOutputs {
 public:
  enum class Digests { none, kept };

  PendingOutputs() = default;
  /// It commits on its own, but is abandoned with `whole`.
  PendingOutputs(PendingOutputs& whole, Digests digests)
      : shared_(whole.shared_), keeps_digests_(digests == Digests::kept) {}
  PendingOutputs(const PendingOutputs&) = delete;
  PendingOutputs& operator=(const PendingOutputs&) = delete;
  ~PendingOutputs();

  /// No write may replace this input.
  void protect(const Path& input) { shared_->inputs.push_back(input); }

  /// The file is the parts, one after another. A device or a pipe is written at once.
  void write(const Path& path, const std::vector<std::string_view>& parts);

  /// In the order in which they were written.
  void commit();

  /// By the files' names, if they are kept.
  [[nodiscard]] const std::map<std::string, std::string>& digests() const { return digests_; }

  /// Removes the temporary files. Nothing is written or committed while the lock is held, so a
  /// process that is about to die keeps it.
  std::unique_lock<std::mutex> abandon();

 private:
  struct Pending {
    const PendingOutputs* owner;
    Path temporary;
    Path target;
    /// Tells `remove_abandoned` that its writer lives.
    Descriptor lock;
  };
  struct Shared {
    std::mutex mutex;
    std::list<Pending> pending;
    std::vector<Path> inputs;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  bool keeps_digests_ = false;
  std::map<std::string, std::string> digests_;
};

/// Removes the temporary files that killed processes have left in a folder.
void remove_abandoned(const Path& folder);

}  // namespace voxseg::io
