#include "core/io/picture.hpp"

#include "core/io/byte_source.hpp"

namespace voxseg::io {

Geometry picture_geometry(const Extent& extent, const Vector3& spacing) {
  Grid grid{extent};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool is_stated = spacing[axis] > 1e-9 && spacing[axis] < 1e9;
    grid.steps[axis] = (is_stated ? spacing[axis] : 1) * swap_lps_ras(grid.steps[axis]);
  }
  return {.grid = grid, .is_flat = extent.z == 1, .is_placed = false};
}

StoredVoxels split_pages(const Picture& picture, Buffer<char> pages, Range volumes) {
  if (pages.size() != picture.pages() * picture.page_bytes()) throw changed_while_read();
  const Header& header = picture.header;
  const Extent extent = header.geometry.grid.extent;
  StoredVoxels stored;
  for (std::size_t volume = volumes.begin; volume < volumes.end; ++volume) {
    for (std::size_t channel = 0; channel < header.channels; ++channel) {
      Channel& slices = stored.channels.emplace_back();
      for (std::size_t z = 0; z < extent.z; ++z) {
        const std::size_t page = volume * picture.volume_step + z * picture.slice_step +
                                 channel / picture.used_samples * picture.channel_step;
        const std::size_t start =
            page * picture.page_bytes() + channel % picture.used_samples * size_of(header.type);
        slices.push_back({&pages[start], extent.x * extent.y, picture.samples, {header.type}});
      }
    }
  }
  stored.storage.push_back(std::move(pages));
  return stored;
}

}  // namespace voxseg::io
