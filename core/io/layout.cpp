#include "core/io/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <map>

#include "core/base/parallel.hpp"
#include "core/io/byte_source.hpp"
#include "core/io/claims.hpp"
#include "core/io/memory.hpp"

namespace voxseg::io {
namespace {

Error too_short(std::uint64_t claimed, const std::string& held) {
  return damaged(fmt::format("it is cut short: its header claims {} bytes of voxels, and it {}",
                             claimed, held));
}

Source open_decoded(const Layout& layout, const DataFile& file) {
  if (layout.encoding == Encoding::raw_or_gzip) return open_contents(file.path);
  const auto open_at_offset = [&] {
    Source source = open_file(file.path);
    source->skip(file.offset);
    return source;
  };
  if (layout.encoding != Encoding::deflated) return open_at_offset();
  const bool gzip = is_gzip(open_at_offset()->read_text(3));
  return inflate(open_at_offset(), gzip ? Wrapper::gzip : Wrapper::zlib);
}

/// The stream at the start of a file's `share` of the array.
Source open_share(const Layout& layout, const DataFile& file, std::uint64_t share) {
  Source source = open_decoded(layout, file);
  if (layout.skip >= 0) {
    source->skip(static_cast<std::uint64_t>(layout.skip));
  } else if (layout.encoding != Encoding::text) {
    const std::uint64_t size =
        open_decoded(layout, file)->skip(std::numeric_limits<std::uint64_t>::max());
    source->skip(size - std::min(share, size));
  } else {
    throw input_error("its header counts from the end of data that is text",
                      "Save it without a skip of -1");
  }
  if (layout.encoding == Encoding::text) source = parse_numbers(std::move(source));
  if (source->most_left() < share) {
    throw too_short(share, fmt::format("holds no more than {}", source->most_left()));
  }
  return source;
}

/// The wanted blocks of the array, which are of one size, by their first byte.
using Blocks = std::map<std::uint64_t, Buffer<char>>;

/// Reads what `share` holds of the blocks. Returns the number of bytes after it.
std::uint64_t read_share(ByteSource& source, Range share, Blocks& blocks) {
  std::uint64_t held = 0;
  for (auto& [start, bytes] : blocks) {
    const std::uint64_t begin = std::max(start, share.begin);
    const std::uint64_t end = std::min(start + bytes.size(), share.end);
    if (begin >= end) continue;
    held += source.skip(begin - share.begin - held);
    held += source.read(bytes.span().subspan(begin - start, end - begin));
  }
  held += source.skip(std::numeric_limits<std::uint64_t>::max());
  if (held < share.size()) throw too_short(share.size(), fmt::format("holds {}", held));
  return held - share.size();
}

/// Returns the number of bytes after the files' shares.
std::uint64_t read_blocks(const Layout& layout, std::uint64_t share, Blocks& blocks) {
  // Inflating is serial, so a spare thread clears pages for it; but not many, as the header may
  // lie.
  constexpr std::size_t kMostMappedAhead = std::size_t{64} << 20;
  const std::span<char> first = blocks.begin()->second.span();
  std::uint64_t surplus = 0;
  for_pieces(2, 1, [&](Range task) {
    if (task.begin == 1) return map_ahead(first.first(std::min(first.size(), kMostMappedAhead)));
    for (std::size_t index = 0; index < layout.files.size(); ++index) {
      surplus += concerning(layout.files[index].path, [&] {
        return read_share(*open_share(layout, layout.files[index], share),
                          {index * share, (index + 1) * share}, blocks);
      });
    }
  });
  return surplus;
}

/// The array is a row of blocks, in each of which `stride` planes are interleaved.
struct PlanePlace {
  std::size_t block = 0;
  std::size_t within_block = 0;
  std::size_t stride = 1;

  void add_axis(std::size_t count, std::size_t index, bool interleaved) {
    std::size_t& place = interleaved ? within_block : block;
    place = place * count + index;
    if (interleaved) stride *= count;
  }
};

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

StoredVoxels read_volumes(const Layout& layout, Range volumes, std::vector<std::string>& warnings) {
  const Header& header = layout.header;
  const Extent extent = header.geometry.grid.extent;
  const bool is_text = layout.encoding == Encoding::text;
  const VoxelType type = is_text ? VoxelType::float64 : header.type;
  const std::size_t stored_channels = header.channels + (layout.has_alpha ? 1 : 0);
  const std::size_t planes = checked_count(
      static_cast<double>(header.volumes) * static_cast<double>(stored_channels), "volumes");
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
  std::vector<PlanePlace> places(volumes.size() * header.channels);
  for (std::size_t i = 0; i < places.size(); ++i) {
    places[i].add_axis(stored_channels, i % header.channels, layout.channels_interleaved);
    places[i].add_axis(header.volumes, volumes.begin + i / header.channels,
                       layout.volumes_interleaved);
  }
  const std::uint64_t block_bytes = extent.voxels() * places.front().stride * size_of(type);
  Blocks blocks;
  for (const PlanePlace& place : places) blocks[place.block * block_bytes];
  // `to_image` turns a lone plane of 16 bits into codes where it lies.
  const bool is_in_place = places.size() == 1 && places.front().stride == 1 && size_of(type) == 2;
  const std::size_t sample_bytes = size_of(type) <= 2 ? 2 : 4;
  require_memory(extent, static_cast<double>(block_bytes * blocks.size()),
                 is_in_place ? 0 : sample_bytes);
  for (auto& [start, bytes] : blocks) bytes = Buffer<char>(block_bytes);

  const std::uint64_t surplus = read_blocks(layout, share, blocks);
  // Writers pad a little. More than that hints at a header with the wrong size or type.
  if (surplus > 512 * layout.files.size()) {
    warnings.push_back(
        fmt::format("{} after the voxels are ignored; check the header's size and type",
                    format_bytes(static_cast<double>(surplus))));
  }

  StoredVoxels stored;
  for (const PlanePlace& place : places) {
    const char* first = &blocks[place.block * block_bytes][place.within_block * size_of(type)];
    stored.channels.push_back(
        {{first, extent.voxels(), place.stride, {type, layout.slope, layout.intercept}}});
  }
  for (auto& [start, bytes] : blocks) {
    if (!is_text && layout.big_endian != (std::endian::native == std::endian::big))
      swap_bytes(bytes, type);
    stored.storage.push_back(std::move(bytes));
  }
  return stored;
}

}  // namespace voxseg::io
