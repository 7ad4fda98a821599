#include <algorithm>
#include <cstring>
#include <limits>

#include "core/base/buffer.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/isal.hpp"

namespace voxseg::io {
namespace {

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

}  // namespace voxseg::io
