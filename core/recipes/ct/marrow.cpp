// Marrow fills the holes of a bone's cortex. The spinal canal is a ring too, but holds what is like
// water, and has ways out. The skull is too wide, and sinuses hold air.
#include "core/recipes/ct/marrow.hpp"

#include "core/recipes/ct/evidence.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths and areas are a human's, in mm and cm2, and
/// values are in HU.
struct MarrowParameters {
  /// A closing by this seals a cortex.
  double closing_mm = 3;
  /// A hole may still have gaps of twice this, if that proportion of it is trabecular, which is to
  /// say denser than the spinal cord.
  double gap_mm = 2;
  double least_trabecular = 0.4;

  /// A hole is marrow by its log2 area, and by its proportions that are like water and have a way
  /// out, and that are gas.
  LogOdds hole_size{4.3, -0.3};
  LogOdds open_water{0.7, -0.15};
  LogOdds gas{0.05, -0.025};
  int water_low = -20;
  int water_high = 70;

  /// A hole is the spinal canal if this proportion has the cord's values, and less than that is
  /// trabecular. The canal goes on so far along the spine.
  int cord_low = 0;
  int cord_high = 60;
  double least_cord = 0.45;
  double most_trabecular = 0.25;
  double canal_mm = 15;
};
constexpr MarrowParameters kMarrow;

/// A closing cannot bridge a gap in a thin cortex, but a dilation can. That also encloses the fat
/// and muscle between bones, so its holes must hold trabeculae.
Region with_holes(const CtScan& ct, const Region& shells, const Region& trabecular) {
  const Region whole = filled(shells, ct.in_slices());
  const double gap = ct.radius(kMarrow.gap_mm);
  const Region bridged = dilated(whole, gap, ct.slice_axes());
  return whole |
         parts_where(dilated(filled(bridged, ct.in_slices()) - bridged, gap, ct.slice_axes()),
                     ct.in_slices(), {trabecular}, [](const PartSums& part, std::int64_t) {
                       return part.share(0) > kMarrow.least_trabecular;
                     });
}

/// What is like water, and has a way out of the bones.
Region open_water_in(const CtScan& ct, const Region& holes, const Region& mineral,
                     const Region& bright) {
  const Region water = ct.between(kMarrow.water_low, kMarrow.water_high);
  Region outside = ct.slice_edges();
  // The closing may have sealed all of the canal's ways out. Marrow that leaks is short.
  const Region long_holes =
      eroded(holes & water, ct.length(2 * kMarrow.canal_mm), ct.across_slices());
  if (voxels_in(long_holes) > 0)
    outside = outside | (long_holes & parts_touching(~bright, {}, outside));
  return water & parts_touching(~closed(mineral, ct.length(kMarrow.closing_mm)), {}, outside);
}

}  // namespace

Region with_marrow(const CtScan& ct, const Region& mineral, const Region& bright) {
  // Across slices, this closing would bridge the intervertebral discs.
  const Region shells = closed(mineral, ct.length(kMarrow.closing_mm), ct.slice_axes());
  const Region trabecular = ct.above(kMarrow.cord_high + 1);
  const Region whole = with_holes(ct, shells, trabecular);
  const Region holes = whole - shells;
  const Region hollows = parts_where(
      holes, ct.in_slices(), {open_water_in(ct, holes, mineral, bright), ct.airy()},
      [&](const PartSums& part, std::int64_t) {
        const double odds = kMarrow.hole_size(log2_of(ct.cm2(part))) +
                            kMarrow.open_water(part.share(0)) + kMarrow.gas(part.share(1));
        return odds < 2 * LogOdds::kBound;
      });
  // In large voxels, single slices of the canal are mixed with its walls.
  const Region canal = parts_where(
      hollows, ct.in_slices(), {ct.between(kMarrow.cord_low, kMarrow.cord_high), trabecular},
      [](const PartSums& part, std::int64_t) {
        return part.share(0) > kMarrow.least_cord && part.share(1) < kMarrow.most_trabecular;
      });
  return whole - hollows -
         (with_neighbours(dilated(canal, ct.length(kMarrow.canal_mm), ct.across_slices())) -
          bright);
}

}  // namespace voxseg
