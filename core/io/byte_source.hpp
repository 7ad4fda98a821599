// Streams of bytes that cannot end early, or fail a checksum, without an input error.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/io/descriptor.hpp"

namespace voxseg::io {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Fills as much of `into` as the stream has left, and returns how much that is.
  virtual std::size_t read(std::span<char> into) = 0;

  /// No more than this is left. Exact for a plain file.
  [[nodiscard]] virtual std::uint64_t most_left() const = 0;

  /// Passes over up to `count` bytes, still verifying them, and returns how many there were.
  virtual std::uint64_t skip(std::uint64_t count);

  /// Up to `count` bytes. Memory grows only as they turn up.
  std::string read_text(std::size_t count);
};

using Source = std::unique_ptr<ByteSource>;

/// The bytes as they are on disk.
Source open_file(const Path& path);

/// What the file holds once any layers of gzip are taken off.
Source open_contents(const Path& path);

/// Bytes that a library can open by a name.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {});

  [[nodiscard]] Path path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  Descriptor file_;
};

/// Of their bytes on disk, one file after another.
std::string digest_of_files(const std::vector<Path>& paths);

inline bool is_gzip(std::string_view head) {
  return head.starts_with("\x1f\x8b\x08");
}

inline Error changed_while_read() {
  return input_error("it changed while it was read", "Wait until it has been written");
}

}  // namespace voxseg::io
