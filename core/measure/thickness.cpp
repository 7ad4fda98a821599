#include "core/measure/thickness.hpp"

#include "core/ops/summary/summary.hpp"
#include "core/ops/thickness/thickness.hpp"

namespace voxseg {

Buffer<float> measure_thickness(const Scan& scan, const Volume<Label>& indices,
                                std::span<ClassSummary> classes) {
  std::vector<Label> present;
  for (std::size_t k = 0; k < classes.size(); ++k) {
    if (classes[k].voxels > 0) present.push_back(static_cast<Label>(k + 1));
  }
  LocalThickness found = local_thickness(scan, indices, present);
  const std::vector<Statistics> statistics =
      statistics_of({scan.queue, scan.grid, {{}}, found.map, scan.labels, scan.domain}, 0, indices,
                    std::vector(classes.size(), Statistics{0, 0, found.bound_mm}));
  for (std::size_t k = 0; k < classes.size(); ++k)
    classes[k].thickness_mm = statistics[k].mean > 0 ? statistics[k].mean : NAN;
  return scan.queue->take(std::move(found.map));
}

}  // namespace voxseg
