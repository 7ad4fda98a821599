// Deflate, by ISA-L: it is three times as fast as the zlib that ITK uses.
#pragma once

#include <functional>

#include "core/base/buffer.hpp"
#include "core/io/byte_source.hpp"

struct isal_zstream;

namespace voxseg::io {

/// 258 bytes from two bits.
constexpr std::uint64_t kBestDeflateRatio = 1032;

enum class Wrapper { gzip, zlib, none };

/// A gzip stream may have several members. Checksums are verified as their ends are passed.
Source inflate(Source compressed, Wrapper wrapper);

/// Makes a stream of zlib, or of gzip after the caller's own header. It prefers speed to size.
class Deflater {
 public:
  Deflater(Wrapper wrapper, std::function<void(std::string_view)> sink);

  void add(std::string_view bytes, bool is_last = false);

 private:
  std::shared_ptr<isal_zstream> stream_;
  Buffer<std::uint8_t> tables_;
  Buffer<char> room_{std::size_t{1} << 18};
  std::function<void(std::string_view)> sink_;
};

}  // namespace voxseg::io
