#include "core/recipes/brain/meninges.hpp"

#include "core/ops/parts/parts.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct MeningesParameters {
  /// The erosion cuts bridges of under twice this radius, and no gyrus is so thin.
  double bridge_mm = 1.3;
  /// A part of this volume is brain, even if it has been cut off. No sinus is so large.
  double least_brain_ml = 10;
};
constexpr MeningesParameters kMeninges;

}  // namespace

Region relabel_meninges(const Scan& scan, const AtlasPriors& atlas, const LabelTable& table,
                        const Lesions& lesions) {
  const Region grey = voxels_of(scan, kGreyMatter);
  const Region white = voxels_of(scan, kWhiteMatter);
  const double least_voxels = kMeninges.least_brain_ml * 1000 / scan.grid.voxel_volume_mm3();
  const Region brain = parts_where(eroded(grey | white, kMeninges.bridge_mm) | white, {}, {},
                                   [&](const PartSums& part, std::int64_t largest) {
                                     return part.voxels == largest ||
                                            static_cast<double>(part.voxels) >= least_voxels;
                                   });
  // The brain grows back by a voxel more, to regain its corners.
  Region meninges = grey - with_neighbours(dilated(brain, kMeninges.bridge_mm)) - lesions.region;
  // The cerebellum's folia and the caudate's tail are thinner than any gyrus.
  meninges = meninges & voxels_numbered(scan, atlas, table, kGreyMatter, kCerebralCortex);
  paint(meninges, kCsf + 1, scan.labels);
  return meninges;
}

}  // namespace voxseg
