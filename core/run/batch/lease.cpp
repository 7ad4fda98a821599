#include "core/run/batch/lease.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <condition_variable>
#include <fstream>
#include <random>

#include "core/base/digest.hpp"
#include "core/base/lower_case.hpp"
#include "core/run/batch/records.hpp"
#include "core/run/options/values.hpp"

namespace voxseg::run {
namespace {

constexpr std::chrono::seconds kRefreshInterval(5);
/// Another machine's lease is abandoned after this. NFS may show a time that is a minute old.
constexpr std::chrono::minutes kPatience(5);

void refresh(const std::stop_token& stop, const io::Path& path) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopping;
  // Given no time, a file server takes its own, which is the one that other machines compare with.
  while (!stopping.wait_for(lock, stop, kRefreshInterval, [&] { return stop.stop_requested(); }))
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
}

}  // namespace

Lease::Lease(const io::Path& folder, std::string_view suffix, std::string_view text)
    : path_(state_folder(folder) / io::temporary_name(suffix)) {
  if (!(std::ofstream(path_) << text << std::flush)) {
    const std::string cause = io::system_message();
    unlink(path_.c_str());
    throw Error(Fault::output, folder, "it cannot be written to (" + cause + ")",
                "Free some space, or check the permissions");
  }
  refresher_ = std::jthread(refresh, path_);
}

Lease::~Lease() {
  if (!path_.empty()) unlink(path_.c_str());
}

Lease lock_folder(const io::Path& folder) {
  // Each shows itself before it looks for others, so two cannot both find none.
  for (unsigned longest_ms = 4;; longest_ms = std::min(2 * longest_ms, 1000U)) {
    if (Lease own(folder, ".lock", "");
        io::live_temporaries(state_folder(folder), ".lock", kPatience).size() <= 1)
      return own;
    std::this_thread::sleep_for(std::chrono::milliseconds(std::random_device()() % longest_ms));
  }
}

Lease claim_names(const std::vector<const Item*>& items, const BatchRequest& batch) {
  const io::Path& folder = batch.each.output;
  const std::string options = options_digest(batch.each);
  std::map<std::string, std::pair<std::string, const Item*>> claims;
  std::string text;
  for (const Item* item : items) {
    const std::string name = Digest().add(lower_case(item->file(""))).text();
    claims[name] = {item->digest_of(item->identity() + options), item};
    text += name + " " + claims[name].first + "\n";
  }
  for (const io::Path& path : io::live_temporaries(state_folder(folder), ".claims", kPatience)) {
    std::ifstream others(path);
    for (std::string name, source; others >> name >> source;) {
      const auto own = claims.find(name);
      if (own == claims.end() || own->second.first == source) continue;
      throw Error(
          Fault::output, folder,
          fmt::format("another run is writing '{}' there, from another scan or with other options",
                      own->second.second->name),
          fmt::format("Wait for it, or choose another folder; if it was killed, delete {}",
                      path.string()));
    }
  }
  return {folder, ".claims", text};
}

}  // namespace voxseg::run
