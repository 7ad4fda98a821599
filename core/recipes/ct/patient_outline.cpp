// A patient's outline, without the table, the bedding and the clothes.
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/evidence.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct PatientParameters {
  /// A component beside the largest is a limb by its proportions that are thicker than twice
  /// `limb_mm` in their slice, and that have the values of flesh.
  double limb_mm = 12;
  LogOdds thick{0.04, 0.03};
  LogOdds flesh{0.6, 0.15};
  int darkest_flesh = -200;
  int brightest_flesh = 90;
  /// A fill with the value of air has at least this area.
  double least_fill_cm2 = 3;

  /// What is open to the air is a lung by its log2 volume, by its proportion within
  /// `air_margin` of air, and by that of its walls which has lean tissue within `lean_reach_mm`.
  LogOdds open_size{5, 3};
  LogOdds open_air{0.25, -0.08};
  LogOdds lean_wall{0.3, 0.04};
  int air_margin = 30;
  int darkest_lean = -25;
  double lean_reach_mm = 5;
};
constexpr PatientParameters kPatient;

/// The largest thick component, and any that could be a limb.
Region flesh_of(const CtScan& ct) {
  const Region dense = ct.above(kDensestLung);
  const Region kept =
      parts_where(eroded(dense, ct.radius(kThinMm)), {},
                  {eroded(dense, ct.radius(kPatient.limb_mm), ct.slice_axes()),
                   ct.between(kPatient.darkest_flesh, kPatient.brightest_flesh)},
                  [](const PartSums& part, std::int64_t largest) {
                    return part.voxels == largest ||
                           kPatient.thick(part.share(0)) + kPatient.flesh(part.share(1)) > 0.8;
                  });
  return with_neighbours(dilated(kept, ct.radius(kThinMm))) & ct.above(kHalfAir);
}

/// What lies around a scanner's circle, if that has been filled with the value of air.
Region fill_of(const CtScan& ct) {
  const Region at_edge = parts_touching(exactly(ct.scan(), -1024) | exactly(ct.scan(), -1000),
                                        ct.in_slices(), ct.slice_edges());
  return parts_where(at_edge, ct.in_slices(), {}, [&](const PartSums& part, std::int64_t) {
    return ct.cm2(part) > kPatient.least_fill_cm2;
  });
}

/// Where the field of view cuts a lung, it is as open as the air around the patient. But it is
/// denser, and bedding lies against fat where a lung lies against muscle and organs.
Region open_lungs(const CtScan& ct, const Region& flesh, const Region& enclosed) {
  const Region fill = fill_of(ct);
  const double thin = ct.radius(kThinMm);
  const Region open = ct.airy() - enclosed - dilated(fill, ct.radius(2));
  const auto near = [&](const Region& region, double mm) {
    return with_neighbours(dilated(region, mm));
  };
  const Region walls = near(flesh, thin);
  const Region lean = near(dilated(opened(ct.above(kPatient.darkest_lean) & flesh, ct.radius(2.5)),
                                   ct.radius(kPatient.lean_reach_mm)),
                           thin);
  // No chink along the edge of the view must join a lung to the air.
  const Region found = parts_where(
      eroded(open, thin), {}, {ct.below(ct.above_air(kPatient.air_margin)), walls, walls & lean},
      [&](const PartSums& part, std::int64_t) {
        return part.marked[1] > 0 && kPatient.open_size(log2_of(ct.ml(part))) +
                                             kPatient.open_air(part.share(0)) +
                                             kPatient.lean_wall(part.share(2) / part.share(1)) >
                                         LogOdds::kBound;
      });
  return closed(near(found, 2 * thin) & ct.airy(), thin) - fill;
}

}  // namespace

Region find_outline_of_patient(const CtScan& ct) {
  const Region flesh = flesh_of(ct);
  const Region enclosed = filled(flesh, ct.in_slices());
  return filled(enclosed | open_lungs(ct, flesh, enclosed), ct.in_slices()) & ct.seen();
}

}  // namespace voxseg
