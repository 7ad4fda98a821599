#include "core/io/deflate.hpp"

#include <algorithm>

#include "core/base/buffer.hpp"
#include "core/base/error.hpp"
#include "core/io/isal.hpp"

namespace voxseg::io {

std::string deflate(std::vector<std::string_view> parts, Wrapper wrapper) {
  Buffer<std::uint8_t> tables(ISAL_DEF_LVL1_DEFAULT);
  Buffer<char> room(std::size_t{1} << 18);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 1;
  stream->level_buf = tables.data();
  stream->level_buf_size = static_cast<std::uint32_t>(tables.size());
  stream->gzip_flag = wrapper == Wrapper::gzip
                          ? IGZIP_GZIP
                          : (wrapper == Wrapper::zlib ? IGZIP_ZLIB : IGZIP_DEFLATE);

  std::string packed;
  for (auto part = parts.begin(); stream->internal_state.state != ZSTATE_END;) {
    if (stream->avail_in == 0 && part != parts.end()) {
      stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(part->data()));
      stream->avail_in = static_cast<std::uint32_t>(std::min<std::size_t>(part->size(), 1U << 30));
      part->remove_prefix(stream->avail_in);
      if (part->empty()) ++part;
      stream->end_of_stream = part == parts.end() ? 1 : 0;
    }
    stream->next_out = reinterpret_cast<std::uint8_t*>(room.data());
    stream->avail_out = static_cast<std::uint32_t>(room.size());
    if (after_isal(isal_deflate(stream.get())) != COMP_OK) {
      throw Error(Fault::output, "", "it could not be compressed", "Write it as .nii");
    }
    packed.append(room.data(), room.size() - stream->avail_out);
  }
  return packed;
}

}  // namespace voxseg::io
