// The one large mass of soft tissue that has bone all around it.
#include "core/recipes/ct/compartments.hpp"
#include "core/recipes/ct/evidence.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths are a human's, in mm.
struct CranialParameters {
  /// An erosion by this parts the brain from the cord and the orbits. The core then grows back
  /// further, into the fossae.
  double core_mm = 9;
  double regrowth_mm = 13;
  /// A core is the brain's by the proportions of its surface that has bone within that reach, and
  /// of its volume that a further erosion by as much leaves.
  LogOdds enclosed{0.7, 0.07};
  LogOdds thick{0.2, 0.08};
};
constexpr CranialParameters kCranial;

}  // namespace

Region find_cranial_cavity(const CtScan& ct, const Anatomy& anatomy) {
  // A cylinder takes a fraction of a ball's time.
  const auto grown = [&](const Region& region, double mm) {
    return dilated(dilated(region, ct.radius(mm), ct.slice_axes()), ct.length(mm),
                   ct.across_slices());
  };
  const Region soft = (ct.above(kLightestFat) & anatomy.body.whole) - anatomy.bones;
  const Region cores = ~grown(~soft, kCranial.core_mm);
  const Region surface = cores - eroded(cores, ct.radius(0), ct.slice_axes());
  Region brain =
      parts_where(cores, {},
                  {surface, surface & grown(anatomy.bones, kCranial.regrowth_mm),
                   eroded(cores, ct.radius(kCranial.regrowth_mm), ct.slice_axes())},
                  [](const PartSums& part, std::int64_t) {
                    return part.marked[0] > 0 && kCranial.enclosed(part.share(1) / part.share(0)) +
                                                         kCranial.thick(part.share(2)) >
                                                     LogOdds::kBound;
                  });
  if (voxels_in(brain) == 0) return brain;
  const Region cavity = parts_touching(grown(brain, kCranial.regrowth_mm) & soft, {}, brain);
  return filled(cavity) - anatomy.bones;
}

}  // namespace voxseg
