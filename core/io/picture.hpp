// PNG and TIFF. Each is described and decoded in a worker process, to pages of numbers.
#pragma once

#include <string>
#include <string_view>

#include "core/base/parallel.hpp"
#include "core/io/descriptor.hpp"
#include "core/io/header.hpp"
#include "core/io/stored_voxels.hpp"

namespace voxseg::io {

/// What the pixels of a picture with a palette stand for.
enum class Palette : char { colours, indices };

struct Picture {
  /// Alpha is not among its channels.
  Header header;
  /// Numbers in a pixel, and how many of them are channels. Further channels have pages of their
  /// own.
  std::size_t samples = 1;
  std::size_t used_samples = 1;
  /// Pages from one slice, one set of channels and one volume to the next.
  std::size_t slice_step = 1;
  std::size_t channel_step = 0;
  std::size_t volume_step = 0;

  [[nodiscard]] std::size_t page_bytes() const {
    const Extent extent = header.geometry.grid.extent;
    return extent.x * extent.y * samples * size_of(header.type);
  }
  [[nodiscard]] std::size_t pages() const {
    return header.geometry.grid.extent.z * header.volumes * (header.channels / used_samples);
  }
};

/// A picture has no place. As in ITK, its axes run to the left, the back and the top.
Geometry picture_geometry(const Extent& extent, const Vector3& spacing);

/// The channels of `volumes`, from all the pages.
StoredVoxels split_pages(const Picture& picture, Buffer<char> pages, Range volumes);

inline bool is_png(std::string_view head) {
  return head.starts_with("\x89PNG");
}

inline bool is_tiff(std::string_view head) {
  using namespace std::string_view_literals;
  head = head.substr(0, 4);
  return head == "II*\0"sv || head == "MM\0*"sv || head == "II+\0"sv || head == "MM\0+"sv;
}

/// For a worker process. If `pages` is given, the pixels are verified and added to it.
Picture parse_png(const Path& path, Palette palette, std::string* pages);
Picture parse_tiff(const Path& path, Palette palette, std::string* pages);

/// A PNG holds one slice of uint8 or uint16.
std::string encode_png(const Geometry& geometry, VoxelType type, std::string_view voxels);
std::string encode_tiff(const Geometry& geometry, VoxelType type, std::string_view voxels);

/// Three bytes a pixel. It takes a fifth of the time that libpng does.
std::string encode_rgb_png(std::size_t width, std::string_view pixels);

}  // namespace voxseg::io
