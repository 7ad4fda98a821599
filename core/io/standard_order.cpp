#include "core/io/standard_order.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace voxseg::io {

Geometry in_standard_order(const Geometry& geometry) {
  // Between ratios that scanners use, so that rounding does not decide.
  constexpr double kThick = 1.73;
  if (!geometry.is_placed) return geometry;
  struct Axis {
    std::size_t size;
    Vector3 step;
    std::size_t nearest;
    bool is_last;
  };
  const Grid& grid = geometry.grid;
  const Vector3 spacing = grid.spacing();
  const auto single_axes = std::ranges::count(grid.extent.axes(), 1U);
  Vector3 first{};
  std::array<Axis, 3> axes{};
  for (std::size_t i = 0; i < 3; ++i) {
    const Vector3& step = grid.steps[i];
    const auto nearest = static_cast<std::size_t>(
        std::ranges::max_element(step, {}, [](double own) { return std::abs(own); }) -
        step.begin());
    const bool is_flipped = step[nearest] < 0;
    const std::size_t size = grid.extent.axes()[i];
    first[i] = is_flipped ? static_cast<double>(size - 1) : 0;
    axes[i] = {size, is_flipped ? Vector3{} - step : step, nearest,
               single_axes == 0
                   ? spacing[i] > kThick * std::max(spacing[(i + 1) % 3], spacing[(i + 2) % 3])
                   : size == 1 && single_axes == 1};
  }
  std::ranges::sort(
      axes, {}, [](const Axis& axis) { return std::tuple(axis.is_last, axis.nearest, axis.step); });
  return {{{axes[0].size, axes[1].size, axes[2].size},
           {axes[0].step, axes[1].step, axes[2].step},
           grid.position(first)}};
}

template <class T>
void reorder(Buffer<T>& volumes, const Alignment& alignment) {
  if (alignment.keeps_order() || volumes.size() == 0) return;
  const std::size_t voxels = alignment.voxels();
  Buffer<T> copy(alignment.only_flips() ? 0 : voxels);
  for (T* volume = volumes.begin(); volume != volumes.end(); volume += voxels) {
    if (alignment.only_flips()) {
      alignment.flip(volume);
      continue;
    }
    alignment.copy(volume, sizeof(T), copy.data());
    if (volumes.size() == voxels) return std::swap(volumes, copy);
    for_pieces(voxels, kVoxelsPerPiece, [&](Range piece) {
      std::copy_n(&copy[piece.begin], piece.size(), volume + piece.begin);
    });
  }
}

// Here, and not in the header: the linker could take the copy of a file that is optimised less.
template void reorder(Buffer<std::uint8_t>&, const Alignment&);
template void reorder(Buffer<std::uint16_t>&, const Alignment&);
template void reorder(Buffer<std::uint32_t>&, const Alignment&);
template void reorder(Buffer<float>&, const Alignment&);

bool reorder_stored(StoredVoxels& stored, const Alignment& alignment) {
  Slab& slab = stored.channels.front().front();
  const std::size_t bytes = size_of(slab.meaning.type);
  if (alignment.keeps_order() || alignment.only_flips() || bytes > sizeof(std::uint16_t) ||
      slab.bytes == nullptr || slab.stride != 1 || slab.voxels != alignment.voxels())
    return false;
  Buffer<char> ordered(slab.voxels * bytes);
  alignment.copy(slab.bytes, bytes, ordered.data());
  slab.bytes = ordered.data();
  stored.storage.clear();
  stored.storage.push_back(std::move(ordered));
  return true;
}

void reorder(LoadedImage& loaded, Zeros zeros, const Alignment& alignment) {
  std::visit([&](auto& samples) { reorder(samples, alignment); }, loaded.image.samples);
  if (zeros == Zeros::exclude || loaded.no_data_voxels > 0) reorder(loaded.image.labels, alignment);
}

Image in_standard_order(const Channel& channel, const Geometry& geometry, Zeros zeros) {
  const Geometry standard = in_standard_order(geometry);
  LoadedImage loaded = to_image(channel, standard.grid, zeros);
  reorder(loaded, zeros, {standard, geometry, ""});
  return std::move(loaded.image);
}

}  // namespace voxseg::io
