#include "core/measure/components.hpp"

#include <numeric>

#include "core/ops/parts/parts.hpp"

namespace voxseg {
namespace {

Region class_of(const Scan& scan, const Volume<Label>& indices, std::size_t k) {
  return select(scan, indices, static_cast<Label>(k + 1), static_cast<Label>(k + 1));
}

Component component_of(const PlacedSums& part, int label, const Grid& grid) {
  Component component{label,
                      static_cast<std::uint64_t>(part.voxels),
                      {},
                      {},
                      part.marked[0] > 0,
                      part.marked[1] > 0};
  Vector3 index{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    index[axis] = static_cast<double>(part.index_sums[axis]) / static_cast<double>(part.voxels);
    component.box[axis] = part.last[axis] - ~part.not_first[axis] + 1;
  }
  component.centre = grid.position(index);
  return component;
}

}  // namespace

void absorb_small_components(const Scan& scan, const Volume<Label>& indices, std::size_t classes,
                             ComponentSize size, int connectivity) {
  // A component of just that volume stays, however the file rounded its spacing.
  const double least =
      size.is_in_mm3 ? size.amount / scan.grid.voxel_volume_mm3() * (1 - 1e-6) : size.amount;
  std::optional<Region> small;
  for (std::size_t k = 0; k < classes; ++k) {
    const Region own = parts_where(class_of(scan, indices, k), {connectivity}, {},
                                   [&](const PartSums& part, std::int64_t) {
                                     return static_cast<double>(part.voxels) < least;
                                   });
    small = small ? *small | own : own;
  }
  absorb(small.value(), indices);
}

Components find_components(const Scan& scan, const Volume<Label>& indices,
                           std::span<ClassSummary> classes, int connectivity, bool with_numbers) {
  const std::vector<Region> marks{faces_of(scan), with_neighbours(~inside_of(scan))};
  Volume<std::uint32_t> numbers;
  if (with_numbers) numbers = zero_numbers(scan);
  std::vector<Component> found;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    const std::vector<PlacedSums> parts =
        place_parts(class_of(scan, indices, k), {connectivity}, marks, found.size() + 1, numbers);
    classes[k].components = parts.size();
    std::uint64_t closed = 0;
    for (const PlacedSums& part : parts) {
      const Component& own = found.emplace_back(component_of(part, classes[k].label, scan.grid));
      if (!own.touches_edge && !own.touches_outside) closed += own.voxels;
    }
    classes[k].closed_percent =
        100 * static_cast<double>(closed) / static_cast<double>(voxels_in(classes));
  }
  std::vector<std::uint32_t> order(found.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](std::uint32_t i) { return std::pair(~found[i].voxels, found[i].label); });
  Components result{{}, scan.queue->take(std::move(numbers))};
  std::vector<std::uint32_t> ranks(found.size() + 1);
  for (const std::uint32_t i : order) {
    result.all.push_back(found[i]);
    ranks[i + 1] = static_cast<std::uint32_t>(result.all.size());
  }
  for_pieces(result.numbers.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::uint32_t& number : result.numbers.span().subspan(piece.begin, piece.size()))
      number = ranks[number];
  });
  return result;
}

std::size_t component_voxel_bytes(const Extent& extent, bool with_numbers) {
  // A class, the two marks, and two temporaries.
  constexpr std::size_t kRegions = 5;
  return region_voxel_bytes(extent, kRegions) + (with_numbers ? sizeof(std::uint32_t) : 0);
}

}  // namespace voxseg
