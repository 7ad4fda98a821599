#include "core/run/uneven_volumes.hpp"

#include "core/run/tables.hpp"

namespace voxseg::run {
namespace {

/// Calls `visit` with each voxel and its volume in ml.
template <class Visit>
void for_voxel_volumes(const Grid& grid, const io::Geometry& stored, const Visit& visit) {
  const std::size_t axis = axis_along(grid, stored.grid.steps[2]);
  std::vector<double> ml;
  for (const io::UnevenSlice& slice : stored.uneven_slices)
    ml.push_back(slice.weight * grid.voxel_volume_mm3() / 1000);
  if (grid.steps[axis] != stored.grid.steps[2]) std::ranges::reverse(ml);
  std::array<std::size_t, 3> at{};
  for (std::size_t voxel = 0; at[2] < grid.extent.z; ++at[2]) {
    for (at[1] = 0; at[1] < grid.extent.y; ++at[1]) {
      for (at[0] = 0; at[0] < grid.extent.x; ++at[0]) visit(voxel++, ml[at[axis]]);
    }
  }
}

}  // namespace

double uneven_volume(std::span<const float> fractions, const Grid& grid,
                     const io::Geometry& stored) {
  double sum = 0;
  for_voxel_volumes(grid, stored,
                    [&](std::size_t voxel, double ml) { sum += fractions[voxel] * ml; });
  return sum;
}

void weigh_uneven_slices(const Image& image, const io::Geometry& stored, Segmentation& result) {
  std::vector<double> sums(kAllCodes);
  for_voxel_volumes(image.grid, stored, [&](std::size_t voxel, double ml) {
    sums[result.wide_labels.size() > 0 ? result.wide_labels[voxel] : image.labels[voxel]] += ml;
  });
  const double even_ml = volume_of(result.classes);
  for (ClassSummary& row : result.classes) row.volume_ml = sums[row.label];
  if (result.atlas && result.atlas->intracranial_ml) {
    double& ml = *result.atlas->intracranial_ml;
    ml = ml * volume_of(result.classes) / even_ml;
  }
}

}  // namespace voxseg::run
