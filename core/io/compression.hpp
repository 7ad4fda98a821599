// Deflate, by ISA-L: it is three times as fast as the zlib that ITK uses.
#pragma once

#include <functional>

#include "core/io/byte_source.hpp"

namespace voxseg::io {

enum class Wrapper { gzip, zlib, none };

/// The start of a header of gzip without a name or a time. A comment follows, up to a zero byte.
constexpr std::string_view kGzipWithComment("\x1f\x8b\x08\x10\0\0\0\0\0\xff", 10);

/// A gzip stream may have several members. Checksums are verified as their ends are passed.
Source inflate(Source compressed, Wrapper wrapper);

/// Under 64 KiB, as a block of deflate that is not the last. Its size does not depend on what the
/// bytes are, so it can be written over.
std::string stored_block(std::string_view bytes);

/// Makes a stream of zlib, or of gzip after the caller's own header. It prefers speed to size, and
/// its bytes do not depend on the run, nor on the number of threads.
class Deflater {
 public:
  Deflater(Wrapper wrapper, std::function<void(std::string_view)> sink);

  /// The last must not be empty.
  void add(std::string_view bytes, bool is_last = false);

  /// For gzip, before the last bytes: the caller has put a `stored_block` of these in front of all.
  void count_in_front(std::string_view bytes);

 private:
  bool is_gzip_;
  std::function<void(std::string_view)> sink_;
  std::uint32_t checksum_;
  std::uint64_t size_ = 0;
};

}  // namespace voxseg::io
