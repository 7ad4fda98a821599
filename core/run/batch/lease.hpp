// Runs that share a folder see each other by their files. Some file systems' locks hold only
// within one machine.
#pragma once

#include <thread>

#include "core/run/batch/item.hpp"

namespace voxseg::run {

/// A file in the batch's folder that lasts as long as this object, or its process. It is touched
/// every few seconds, which shows other machines that the process lives.
class Lease {
 public:
  Lease(const io::Path& folder, std::string_view suffix, std::string_view text);
  Lease(Lease&& other) noexcept
      : path_(std::exchange(other.path_, {})), refresher_(std::move(other.refresher_)) {}
  ~Lease();

 private:
  io::Path path_;
  std::jthread refresher_;
};

/// Waits until no other run holds the folder.
Lease lock_folder(const io::Path& folder);

/// Throws an output error if another run is writing other results under one of the items' names.
/// The folder must be locked.
Lease claim_names(const std::vector<const Item*>& items, const BatchRequest& batch);

}  // namespace voxseg::run
