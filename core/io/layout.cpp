#include "core/io/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"
#include "core/parallel.hpp"

namespace voxseg::io {
namespace {

Error too_short(std::uint64_t claimed, const std::string& held) {
  return damaged(fmt::format("it is cut short: its header claims {} bytes of voxels, and it {}",
                             claimed, held));
}

/// The stream at the start of a file's `share` of the array.
Source open_share(const Layout& layout, const DataFile& file, std::uint64_t share) {
  const auto open_at_offset = [&] {
    Source source = open_file(file.path);
    source->skip(file.offset);
    return source;
  };
  Source source =
      layout.encoding == Encoding::raw_or_gzip ? open_contents(file.path) : open_at_offset();
  if (layout.encoding == Encoding::deflated) {
    const bool gzip = is_gzip(source->read_text(3));
    source = inflate(open_at_offset(), gzip ? Wrapper::gzip : Wrapper::zlib);
  }
  if (layout.skip >= 0) {
    source->skip(static_cast<std::uint64_t>(layout.skip));
  } else if (layout.encoding == Encoding::raw) {
    source->skip(source->most_left() - std::min(share, source->most_left()));
  } else {
    throw input_error("its header counts from the end of data that is not raw",
                      "Save it without a skip of -1");
  }
  if (layout.encoding == Encoding::text) source = parse_numbers(std::move(source));
  if (source->most_left() < share) {
    throw too_short(share, fmt::format("holds no more than {}", source->most_left()));
  }
  return source;
}

/// Reads `into` from `start` bytes into the share. Returns the number of bytes after the share.
std::uint64_t read_share(ByteSource& source, std::uint64_t share, std::uint64_t start,
                         std::span<char> into) {
  std::uint64_t held = source.skip(start);
  held += source.read(into);
  held += source.skip(std::numeric_limits<std::uint64_t>::max());
  if (held < share) throw too_short(share, fmt::format("holds {}", held));
  return held - share;
}

void swap_bytes(Buffer<char>& bytes, VoxelType type) {
  with_type(type, [&](auto zero) {
    for_pieces(bytes.size() / sizeof(zero), kVoxelsPerPiece, [&](Range piece) {
      for (std::size_t i = piece.begin; i < piece.end; ++i) {
        std::reverse(&bytes[i * sizeof(zero)], &bytes[i * sizeof(zero)] + sizeof(zero));
      }
    });
  });
}

}  // namespace

StoredVoxels read_plane(const Layout& layout, std::size_t volume, std::size_t channel,
                        std::vector<std::string>& warnings) {
  const Header& header = layout.header;
  const Extent extent = header.geometry.grid.extent;
  const bool is_text = layout.encoding == Encoding::text;
  const VoxelType type = is_text ? VoxelType::float64 : header.type;
  const std::size_t planes = checked_count(
      static_cast<double>(header.volumes) * static_cast<double>(header.channels), "volumes");

  // The array is a row of blocks, in each of which `stride` planes are interleaved.
  std::size_t stride = 1;
  std::size_t within_block = 0;
  std::size_t block = 0;
  const auto add_axis = [&](std::size_t count, std::size_t index, bool interleaved) {
    std::size_t& place = interleaved ? within_block : block;
    place = place * count + index;
    if (interleaved) stride *= count;
  };
  add_axis(header.channels, channel, layout.channels_interleaved);
  add_axis(header.volumes, volume, layout.volumes_interleaved);
  const std::uint64_t block_bytes = extent.voxels() * stride * size_of(type);
  const Range wanted{block * block_bytes, (block + 1) * block_bytes};
  const std::uint64_t numbers = extent.voxels() * planes;
  if (layout.files.empty() || numbers % layout.files.size() != 0) {
    throw damaged(
        fmt::format("its header names {} data files, which cannot share {} values equally",
                    layout.files.size(), numbers));
  }
  const std::uint64_t share = numbers / layout.files.size() * size_of(type);

  for (const DataFile& file : layout.files) {
    concerning(file.path, [&] { open_share(layout, file, share); });
  }
  require_memory(extent, static_cast<double>(block_bytes), size_of(type) <= 2 ? 2 : 4);
  Buffer<char> bytes(block_bytes);
  std::uint64_t surplus = 0;
  for (std::size_t index = 0; index < layout.files.size(); ++index) {
    const std::uint64_t first = index * share;
    const std::uint64_t begin = std::clamp(wanted.begin, first, first + share);
    const std::uint64_t end = std::clamp(wanted.end, first, first + share);
    const auto into = bytes.span().subspan(begin < end ? begin - wanted.begin : 0, end - begin);
    surplus += concerning(layout.files[index].path, [&] {
      return read_share(*open_share(layout, layout.files[index], share), share, begin - first,
                        into);
    });
  }
  // Writers pad a little. More than that hints at a header with the wrong size or type.
  if (surplus > 512 * layout.files.size()) {
    warnings.push_back(
        fmt::format("{} after the voxels are ignored; check the header's size and type",
                    format_bytes(static_cast<double>(surplus))));
  }
  if (!is_text && layout.big_endian != (std::endian::native == std::endian::big)) {
    swap_bytes(bytes, type);
  }

  StoredVoxels stored;
  stored.slabs.push_back({bytes.data() + within_block * size_of(type), extent.voxels(), stride,
                          Meaning{type, layout.slope, layout.intercept}});
  stored.storage.push_back(std::move(bytes));
  return stored;
}

}  // namespace voxseg::io
