#include "core/atlas/subgrid.hpp"

#include "core/ops/node_voxels/node_voxels.hpp"

namespace voxseg {

Subgrid::Subgrid(const Grid& grid, double spacing, double most_nodes) : grid_(grid) {
  const auto sizes = grid.extent.axes();
  do {
    for (std::size_t i = 0; i < 3; ++i) {
      // Adding less than a half keeps a ratio such as 2.5 on one side, however it was rounded.
      strides_[i] = static_cast<std::size_t>(
          std::clamp(spacing / grid.spacing()[i] + 0.45, 1.0, static_cast<double>(sizes[i])));
      counts_[i] = divide_up(sizes[i], strides_[i]);
      first_[i] = (sizes[i] - 1) % strides_[i] / 2;
    }
    spacing *= 1.1;
  } while (static_cast<double>(counts_[0] * counts_[1] * counts_[2]) > most_nodes);
  lattice_ = Lattice3::of(counts_, Vector3{}, 1);
}

Table<const std::uint64_t> Subgrid::voxels(Queue& queue) const {
  Affine to_indices{.translation = indices({})};
  for (std::size_t i = 0; i < 3; ++i) to_indices.rows[i][i] = static_cast<double>(strides_[i]);
  return voxels_at_all_nodes(
      queue, nodes_in_scan(lattice_, to_indices.inverse(), Bounds::of(grid_.extent)), grid_.extent);
}

double Subgrid::volume(std::size_t nodes) const {
  return static_cast<double>(nodes * strides_[0] * strides_[1] * strides_[2]) *
         grid_.voxel_volume_mm3();
}

Bounds Subgrid::in_indices(const Bounds& steps) const {
  Bounds all{indices(steps.low), indices(steps.high)};
  for (std::size_t i = 0; i < 3; ++i) {
    if (steps.low[i] == 0) all.low[i] = 0;
    if (steps.high[i] == static_cast<double>(counts_[i] - 1))
      all.high[i] = static_cast<double>(grid_.extent.axes()[i] - 1);
  }
  return all;
}

std::vector<std::uint16_t> Subgrid::box_sums(std::vector<std::uint16_t> values,
                                             std::size_t reach) const {
  const std::size_t row = counts_[0];
  const std::size_t slice = row * counts_[1];
  // Adds to the sums of a piece the values that lie up to `reach` strides from them in their line.
  const auto add_along = [reach](const std::uint16_t* from, std::uint16_t* __restrict sums,
                                 Range piece, Range line, std::size_t stride) {
    for (std::size_t away = stride; away <= reach * stride && away < line.size(); away += stride) {
      for (std::size_t i = piece.begin; i < std::min(piece.end, line.end - away); ++i)
        sums[i] += from[i + away];
      for (std::size_t i = std::max(piece.begin, line.begin + away); i < piece.end; ++i)
        sums[i] += from[i - away];
    }
  };
  std::vector<std::uint16_t> sums = values;
  const auto copy = [](const auto& from, Range piece, auto& to) {
    std::copy_n(&from[piece.begin], piece.size(), &to[piece.begin]);
  };
  for_pieces(values.size(), slice, [&](Range own) {
    for (Range line{own.begin, own.begin + row}; line.end <= own.end;
         line = {line.end, line.end + row})
      add_along(values.data(), sums.data(), line, line, 1);
    copy(sums, own, values);
    add_along(sums.data(), values.data(), own, own, row);
    copy(values, own, sums);
  });
  for_pieces(values.size(), slice, [&](Range own) {
    add_along(values.data(), sums.data(), own, {0, values.size()}, slice);
  });
  return sums;
}

}  // namespace voxseg
