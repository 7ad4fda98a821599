// Deflate, by ISA-L: it is three times as fast as the zlib that ITK uses.
#pragma once

#include <functional>

#include "core/io/byte_source.hpp"

namespace voxseg::io {

enum class Wrapper { gzip, zlib, none };

/// A gzip stream may have several members. Checksums are verified as their ends are passed.
Source inflate(Source compressed, Wrapper wrapper);

/// Makes a stream of zlib, or of gzip after the caller's own header. It prefers speed to size, and
/// its bytes do not depend on the run, nor on the number of threads.
class Deflater {
 public:
  Deflater(Wrapper wrapper, std::function<void(std::string_view)> sink);

  /// The last must not be empty.
  void add(std::string_view bytes, bool is_last = false);

 private:
  bool is_gzip_;
  std::function<void(std::string_view)> sink_;
  std::uint32_t checksum_;
  std::uint64_t size_ = 0;
};

}  // namespace voxseg::io
