#include "core/io/uneven_slices.hpp"

#include <cmath>

#include "core/io/alignment.hpp"
#include "core/io/claims.hpp"

namespace voxseg::io {
namespace {

/// As floats, in the order of the image's stack. The result has a slab for each of its slices.
Channel add_as_stack(const Channel& channel, const Grid& own, const Alignment& alignment,
                     const Extent& stack, StoredVoxels& store) {
  const Image image = to_image(channel, own, Zeros::keep).image;
  Buffer<char>& bytes = store.storage.emplace_back(stack.voxels() * sizeof(float));
  auto* floats = reinterpret_cast<float*>(bytes.data());
  image.with_channel(0, [&](auto samples) {
    alignment.for_voxels([&](std::size_t to, std::size_t from) {
      floats[to] = image.labels[from] == kOutside ? NAN : static_cast<float>(samples[from]);
    });
  });
  const Calibration& calibration = image.calibrations.front();
  const Meaning meaning{VoxelType::float32, calibration.scale, calibration.offset};
  const std::size_t pixels = stack.x * stack.y;
  Channel slices;
  for (std::size_t z = 0; z < stack.z; ++z)
    slices.push_back({&bytes[z * pixels * sizeof(float)], pixels, 1, meaning});
  return slices;
}

}  // namespace

Channel spread_slices(const Channel& stack, const Geometry& geometry) {
  if (!geometry.uneven) return stack;
  const Extent& own = geometry.uneven->stacked.extent;
  const Extent& whole = geometry.grid.extent;
  // Rows follow each other without a margin unless the grid is wider than they are.
  const std::size_t rows_at_once = own.x == whole.x ? own.y : 1;
  Channel spread;
  std::size_t filled = 0;
  const auto skip_to = [&](std::size_t voxel) {
    if (voxel > filled) spread.push_back({nullptr, voxel - filled});
    filled = voxel;
  };
  for (std::size_t z = 0; z < whole.z; ++z) {
    const std::optional<UnevenSlices::Source>& source = geometry.uneven->sources[z];
    if (!source) continue;
    for (std::size_t y = 0; y < own.y; y += rows_at_once) {
      skip_to((z * whole.y + source->row + y) * whole.x + source->column);
      Slab& rows = spread.emplace_back(stack[source->slice]);
      rows.bytes += y * own.x * size_of(rows.meaning.type);
      rows.voxels = rows_at_once * own.x;
      filled += rows.voxels;
    }
  }
  skip_to(whole.voxels());
  return spread;
}

Input follow_uneven_slices(Input input, const Geometry& image) {
  const Geometry own = input.header.geometry;
  if (!image.uneven || own.uneven || !input.read || share_a_grid(image, own)) return input;
  const Geometry stack{image.uneven->stacked};
  if (!share_a_grid(stack, own)) return input;
  input.header.geometry = image;
  input.read = [read = std::move(input.read), own, stack, image](auto& warnings) {
    const StoredVoxels given = read(warnings);
    require_memory(stack.grid.extent, 0, given.channels.size() * sizeof(float));
    require_memory(image.grid.extent, 0, sizeof(float));
    const Alignment alignment(stack, own, "");
    StoredVoxels spread;
    for (const Channel& channel : given.channels) {
      spread.channels.push_back(spread_slices(
          add_as_stack(channel, own.grid, alignment, stack.grid.extent, spread), image));
    }
    return spread;
  };
  return input;
}

}  // namespace voxseg::io
