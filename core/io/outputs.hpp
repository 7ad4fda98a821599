// Output files that are either replaced whole or left as they were.
#pragma once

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
/// It removes what has not been committed. Any thread may call it.
class PendingOutputs {
 public:
  PendingOutputs() = default;
  PendingOutputs(const PendingOutputs&) = delete;
  PendingOutputs& operator=(const PendingOutputs&) = delete;
  ~PendingOutputs() { abandon(); }

  /// The file is the parts, one after another. A device or a pipe is written at once.
  void write(const Path& path, const std::vector<std::string_view>& parts);

  void commit();

  /// Removes the temporary files. Nothing is written or committed while the lock is held, so a
  /// process that is about to die keeps it.
  std::unique_lock<std::mutex> abandon();

 private:
  struct Pending {
    Path temporary;
    Path target;
  };

  std::mutex mutex_;
  std::vector<Pending> pending_;
};

}  // namespace voxseg::io
