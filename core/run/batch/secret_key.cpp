#include "core/run/batch/secret_key.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <cstdlib>

#include "core/base/error.hpp"
#include "core/io/outputs.hpp"

namespace voxseg::run {
namespace {

/// It is empty for a user without a home.
io::Path key_folder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing in the program changes its environment.
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  if (state != nullptr && *state == '/') return io::Path(state) / "voxseg";
  return home != nullptr && *home == '/' ? io::Path(home) / ".local/state/voxseg" : "";
}

/// Shards start together, and a link lets only the first of them give the file, and only whole.
void offer_key(const io::Path& path, std::string_view bytes) {
  std::error_code ignored;
  create_directories(path.parent_path(), ignored);
  const io::Path draft = path.parent_path() / io::temporary_name(".part");
  const io::Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file && io::write_all(file.get(), bytes) && fsync(file.get()) == 0)
    create_hard_link(draft, path, ignored);
  remove(draft, ignored);
}

}  // namespace

SecretKey SecretKey::of_user() {
  if (sodium_init() < 0) throw internal_error("libsodium did not start");
  SecretKey fresh;
  randombytes_buf(fresh.bytes_.data(), fresh.bytes_.size());
  const io::Path folder = key_folder();
  if (folder.empty()) return fresh;
  const io::Path path = folder / "key";
  if (std::error_code ignored; !exists(path, ignored))
    offer_key(path, {reinterpret_cast<const char*>(fresh.bytes_.data()), fresh.bytes_.size()});
  SecretKey stored;
  const io::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const bool is_whole = file && read(file.get(), stored.bytes_.data(), stored.bytes_.size()) ==
                                    std::ssize(stored.bytes_);
  return is_whole ? stored : fresh;
}

std::string SecretKey::digest(std::string_view text) const {
  std::array<unsigned char, crypto_generichash_BYTES_MIN> hash{};
  crypto_generichash(hash.data(), hash.size(), reinterpret_cast<const unsigned char*>(text.data()),
                     text.size(), bytes_.data(), bytes_.size());
  return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace voxseg::run
