#include "core/io/compression.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <mutex>

#include "core/base/buffer.hpp"
#include "core/base/limits.hpp"
#include "core/base/parallel.hpp"

namespace voxseg::io {
namespace {

/// Passes on the status of a call into ISA-L. Its assembly leaves the upper halves of the vector
/// registers in use, which on Intel processors makes this thread's later arithmetic far slower.
int after_isal(int status) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx")) asm volatile("vzeroupper");
#endif
  return status;
}

class InflateSource final : public ByteSource {
 public:
  InflateSource(Source compressed, Wrapper wrapper)
      : compressed_(std::move(compressed)), wrapper_(wrapper) {
    isal_inflate_init(&state_);
    state_.next_in = input_.data();
    start_member();
  }

  std::size_t read(std::span<char> into) override {
    std::size_t done = 0;
    while (done < into.size() && !ended_) {
      const bool starved = state_.avail_in == 0 && top_up() == 0;
      const auto room =
          static_cast<std::uint32_t>(std::min<std::size_t>(into.size() - done, 1U << 30));
      state_.next_out = reinterpret_cast<std::uint8_t*>(&into[done]);
      state_.avail_out = room;
      check(after_isal(isal_inflate(&state_)));
      done += room - state_.avail_out;
      if (state_.block_state == ISAL_BLOCK_FINISH) {
        end_member();
      } else if (starved && state_.avail_out == room) {
        throw damaged("it is cut short: its compressed data stops before its end");
      }
    }
    return done;
  }

  [[nodiscard]] std::uint64_t most_left() const override {
    constexpr std::uint64_t kLargest =
        std::numeric_limits<std::uint64_t>::max() / 4 / kBestDeflateRatio;
    return (std::min(compressed_->most_left(), kLargest) + state_.avail_in) * kBestDeflateRatio +
           sizeof(state_);
  }

 private:
  static void check(int status) {
    if (status == ISAL_INCORRECT_CHECKSUM) {
      throw damaged("it is damaged: its data does not match its checksum");
    }
    if (status != ISAL_DECOMP_OK) throw damaged("it is damaged: its compressed data is invalid");
  }

  std::size_t top_up() {
    std::memmove(input_.data(), state_.next_in, state_.avail_in);
    const std::size_t count =
        compressed_->read({reinterpret_cast<char*>(input_.data()) + state_.avail_in,
                           input_.size() - state_.avail_in});
    state_.next_in = input_.data();
    state_.avail_in += static_cast<std::uint32_t>(count);
    return count;
  }

  /// ISA-L loses its place in a header that comes in two parts, so the header is read in one.
  void start_member() {
    if (state_.avail_in < input_.size() / 2) top_up();
    isal_inflate_reset(&state_);
    if (wrapper_ == Wrapper::gzip) {
      isal_gzip_header header{};
      check(isal_read_gzip_header(&state_, &header));
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    } else if (wrapper_ == Wrapper::zlib) {
      isal_zlib_header header{};
      check(isal_read_zlib_header(&state_, &header));
      state_.crc_flag = ISAL_ZLIB_NO_HDR_VER;
    }
  }

  void end_member() {
    if (state_.avail_in < 3) top_up();
    ended_ = wrapper_ != Wrapper::gzip ||
             !is_gzip({reinterpret_cast<const char*>(state_.next_in), state_.avail_in});
    if (!ended_) return start_member();
    // An outer layer has its checksum at its own end.
    compressed_->skip(std::numeric_limits<std::uint64_t>::max());
  }

  Source compressed_;
  Wrapper wrapper_;
  Buffer<std::uint8_t> input_{std::size_t{1} << 18};
  inflate_state state_{};
  bool ended_ = false;
};

struct Deflated {
  std::string bytes;
  /// Of the plain bytes.
  std::uint32_t checksum = 0;
  std::size_t size = 0;
};

bool is_all_zeros(std::string_view bytes) {
  return bytes.front() == 0 && bytes.starts_with(bytes.substr(1));
}

/// It refers to nothing before it and ends on a whole byte, so pieces can be joined.
Deflated deflate_piece(std::string_view plain, bool is_gzip, bool is_last) {
  auto* from = reinterpret_cast<std::uint8_t*>(const_cast<char*>(plain.data()));
  Buffer<std::uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
  // What does not shrink is stored, with five bytes for every block.
  Buffer<std::uint8_t> room(plain.size() + plain.size() / 64 + 1024);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = tables.data();
  stream->level_buf_size = static_cast<std::uint32_t>(tables.size());
  // Without a history, ISA-L 2.30 hashes its stream's address, and one file in some hundreds gets
  // other bytes. So the first byte goes into a stored block, and is the dictionary of the rest.
  const std::string stored = stored_block(plain.substr(0, 1));
  stream->next_in = from + 1;
  stream->avail_in = static_cast<std::uint32_t>(plain.size() - 1);
  stream->next_out = std::ranges::copy(stored, room.data()).out;
  stream->avail_out = static_cast<std::uint32_t>(room.size() - stored.size());
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  const std::uint32_t checksum =
      is_gzip ? crc32_gzip_refl(0, from, plain.size()) : isal_adler32(1, from, plain.size());
  if (isal_deflate_set_dict(stream.get(), from, 1) != COMP_OK ||
      after_isal(isal_deflate(stream.get())) != COMP_OK || stream->avail_in > 0 ||
      stream->avail_out == 0)
    throw internal_error("deflating failed");
  return {{room.data(), stream->next_out}, checksum, plain.size()};
}

}  // namespace

Source inflate(Source compressed, Wrapper wrapper) {
  return std::make_unique<InflateSource>(std::move(compressed), wrapper);
}

std::string stored_block(std::string_view bytes) {
  const auto size = static_cast<std::uint16_t>(bytes.size());
  const std::array sizes{size, static_cast<std::uint16_t>(~size)};
  return std::string(1, '\0')
      .append(reinterpret_cast<const char*>(sizes.data()), sizeof(sizes))
      .append(bytes);
}

Deflater::Deflater(Wrapper wrapper, std::function<void(std::string_view)> sink)
    : is_gzip_(wrapper == Wrapper::gzip), sink_(std::move(sink)), checksum_(is_gzip_ ? 0 : 1) {
  if (!is_gzip_) sink_("\x78\x01");
}

void Deflater::add(std::string_view bytes, bool is_last) {
  constexpr std::size_t kPieceBytes = 1 << 19;
  size_ += bytes.size();
  // Much of most label volumes is 0, and such pieces all deflate alike.
  std::once_flag has_zeros;
  Deflated zeros;
  while (!bytes.empty()) {
    const std::string_view some = bytes.substr(0, 8 * kPieceBytes * current_threads());
    bytes.remove_prefix(some.size());
    for (const Deflated& piece : map_pieces(some.size(), kPieceBytes, [&](Range own) {
           const std::string_view plain = some.substr(own.begin, own.size());
           const bool ends = is_last && bytes.empty() && own.end == some.size();
           if (ends || own.size() < kPieceBytes || !is_all_zeros(plain))
             return deflate_piece(plain, is_gzip_, ends);
           std::call_once(has_zeros, [&] { zeros = deflate_piece(plain, is_gzip_, false); });
           return zeros;
         })) {
      sink_(piece.bytes);
      checksum_ = static_cast<std::uint32_t>((is_gzip_ ? crc32_combine : adler32_combine)(
          checksum_, piece.checksum, static_cast<z_off_t>(piece.size)));
    }
  }
  const std::array trailer{is_gzip_ ? checksum_ : __builtin_bswap32(checksum_),
                           static_cast<std::uint32_t>(size_)};
  if (is_last) sink_({reinterpret_cast<const char*>(trailer.data()), is_gzip_ ? 8U : 4U});
}

void Deflater::count_in_front(std::string_view bytes) {
  checksum_ = static_cast<std::uint32_t>(
      crc32_combine(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()),
                    checksum_, static_cast<z_off_t>(size_)));
  size_ += bytes.size();
}

}  // namespace voxseg::io
