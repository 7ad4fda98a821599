#include "core/io/compression.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <limits>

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

}  // namespace

Source inflate(Source compressed, Wrapper wrapper) {
  return std::make_unique<InflateSource>(std::move(compressed), wrapper);
}

Deflater::Deflater(Wrapper wrapper, std::function<void(std::string_view)> sink)
    : stream_(std::make_shared<isal_zstream>()),
      tables_(ISAL_DEF_LVL1_DEFAULT),
      sink_(std::move(sink)) {
  isal_deflate_init(stream_.get());
  stream_->level = 1;
  stream_->level_buf = tables_.data();
  stream_->level_buf_size = static_cast<std::uint32_t>(tables_.size());
  stream_->gzip_flag = wrapper == Wrapper::gzip ? IGZIP_GZIP_NO_HDR : IGZIP_ZLIB;
}

void Deflater::add(std::string_view bytes, bool is_last) {
  isal_zstream& stream = *stream_;
  while (is_last ? stream.internal_state.state != ZSTATE_END : !bytes.empty()) {
    const auto offered = static_cast<std::uint32_t>(std::min<std::size_t>(bytes.size(), 1U << 30));
    stream.next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(bytes.data()));
    stream.avail_in = offered;
    stream.end_of_stream = is_last && offered == bytes.size() ? 1 : 0;
    stream.next_out = reinterpret_cast<std::uint8_t*>(room_.data());
    stream.avail_out = static_cast<std::uint32_t>(room_.size());
    if (after_isal(isal_deflate(&stream)) != COMP_OK) throw internal_error("deflating failed");
    bytes.remove_prefix(offered - stream.avail_in);
    sink_({room_.data(), room_.size() - stream.avail_out});
  }
}

}  // namespace voxseg::io
