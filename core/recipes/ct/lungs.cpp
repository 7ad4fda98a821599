// A patient's outline, and the lungs in it.
#include "core/recipes/ct/anatomy.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct BodyParameters {
  /// A table, clothes and cables are thinner than twice this.
  double thin_mm = 3;
  /// A limb survives a further erosion by this, and is mostly between these values.
  double limb_mm = 5;
  int darkest_flesh = -200;
  int brightest_flesh = 90;
  /// A fill at the edge of a slice has at least this area, and is grown by this.
  double least_fill_cm2 = 3;
  double fill_margin_mm = 2;
  /// The skin's mixed voxels lie within this of the outside.
  double skin_mm = 1;
};
constexpr BodyParameters kBody;

struct LungParameters {
  /// Air is darker than this, even behind scatter, and most of a lung is not.
  int darkest = -950;
  /// Only disease, faeces and mixed voxels are lighter.
  int lightest_usual = -600;
  /// A voxel on a lung's border goes to what fills most of it, but a thick haze is diseased lung.
  int border = -450;
  int lightest_haze = -150;
  /// A lung has one in so many of the body's volume, and less than this proportion of air. One that
  /// is so many times that size may have this much, as emphysema leaves much air.
  double body_per_lung = 80;
  double most_air = 0.5;
  double large_factor = 8;
  double most_air_if_large = 0.75;
  /// A smaller one at an end of the scan has this volume, and this proportion of usual values.
  double least_cut_ml = 2;
  double least_usual = 0.75;
  /// The closing that takes in its vessels.
  double vessel_mm = 2;

  /// An airway has less than this area in its slice, and this proportion of its core below this.
  double most_airway_cm2 = 8;
  double least_airway_air = 0.75;
  int airway = -920;

  /// A lung that the view cuts open has this volume, less than this proportion below this value,
  /// and lean tissue along this proportion of its walls.
  double least_open_ml = 5;
  double most_open_air = 0.25;
  int open_air = -970;
  double least_lean_wall = 0.28;
  /// Lean tissue is above this value, survives an opening by this, and counts as far as this.
  int darkest_lean = -25;
  double lean_opening_mm = 2.5;
  double lean_reach_mm = 5;
};
constexpr LungParameters kLungs;

/// The largest thick component, and any that could be a limb.
Region flesh_of(const CtScan& ct) {
  const Region core = eroded(ct.above(kDensestLung), ct.radius(kBody.thin_mm));
  const Region kept =
      parts_where(core, {},
                  {eroded(core, ct.radius(kBody.limb_mm)),
                   ct.between(kBody.darkest_flesh, kBody.brightest_flesh)},
                  [](const PartSums& part, std::int64_t largest) {
                    return part.voxels == largest || (part.marked[0] > 0 && part.share(1) > 0.5);
                  });
  return with_neighbours(dilated(kept, ct.radius(kBody.thin_mm))) & ct.above(kHalfAir);
}

/// What lies around a scanner's circle, if that has been filled with the value of air.
Region fill_of(const CtScan& ct) {
  const Scan& scan = ct.scan();
  const auto exactly = [&](double value) {
    const Calibration calibration = scan.calibrations.front();
    return at_least(scan, calibration.sample(value - 0.01)) -
           at_least(scan, calibration.sample(value + 0.01));
  };
  const Region at_edge = parts_touching(exactly(-1024) | exactly(-1000), ct.in_slices(),
                                        faces_of(scan, ct.in_slices().axes()));
  return parts_where(at_edge, ct.in_slices(), {}, [&](const PartSums& part, std::int64_t) {
    return ct.cm2(part) > kBody.least_fill_cm2;
  });
}

/// Where the field of view cuts a lung, it is as open as the air around the patient. But it is
/// denser, and bedding lies against fat where a lung lies against muscle and organs.
Region open_lungs(const CtScan& ct, const Region& flesh, const Region& enclosed) {
  const Region fill = fill_of(ct);
  const Region open =
      ct.below(kDensestLung) - enclosed - dilated(fill, ct.radius(kBody.fill_margin_mm));
  // No chink along the edge of the view must join a lung to the air.
  const Region core = eroded(open, ct.radius(kBody.thin_mm));
  const auto near = [&](const Region& region, double mm) {
    return with_neighbours(dilated(region, ct.radius(mm)));
  };
  const Region walls = near(flesh, kBody.thin_mm);
  const Region lean =
      near(dilated(opened(ct.above(kLungs.darkest_lean) & flesh, ct.radius(kLungs.lean_opening_mm)),
                   ct.radius(kLungs.lean_reach_mm)),
           kBody.thin_mm);
  const Region found = parts_where(core, {}, {ct.below(kLungs.open_air), walls, walls & lean},
                                   [&](const PartSums& part, std::int64_t) {
                                     return ct.ml(part) > kLungs.least_open_ml &&
                                            part.share(0) < kLungs.most_open_air &&
                                            part.share(2) > kLungs.least_lean_wall * part.share(1);
                                   });
  return closed(near(found, 2 * kBody.thin_mm) & ct.below(kDensestLung), ct.radius(kBody.thin_mm)) -
         fill;
}

/// The lungs among the `dark` voxels. `least_ml` is what a lung has unless the scan ends in it.
Region lungs_in(const CtScan& ct, const Region& dark, const Region& outside, double least_ml) {
  const Region core = eroded(dark, ct.radius(kBody.thin_mm));
  const Region air = ct.below(kLungs.darkest);
  std::array<bool, 3> is_axial = ct.in_slices().axes();
  for (bool& own : is_axial) own = !own;
  const Region cut =
      faces_of(ct.scan(), is_axial) |
      with_neighbours(dilated(dark & with_neighbours(outside), ct.radius(kBody.thin_mm)));
  const Region lung_core = parts_where(
      core, {}, {air, ct.between(kLungs.darkest, kLungs.lightest_usual), cut},
      [&](const PartSums& part, std::int64_t) {
        const double ml = ct.ml(part);
        return ml > least_ml
                   ? part.share(0) < (ml > kLungs.large_factor * least_ml ? kLungs.most_air_if_large
                                                                          : kLungs.most_air)
                   : part.marked[2] > 0 && ml > kLungs.least_cut_ml &&
                         part.share(1) > kLungs.least_usual;
      });
  // Neither the trachea nor gas that touches a lung through the diaphragm is lung.
  const Region airways =
      parts_where(dark, ct.in_slices(), {core, core & ct.below(kLungs.airway)},
                  [&](const PartSums& part, std::int64_t) {
                    return ct.cm2(part) < kLungs.most_airway_cm2 &&
                           part.share(1) > kLungs.least_airway_air * part.share(0);
                  });
  const Region gas =
      parts_where(core - lung_core, {}, {air},
                  [](const PartSums& part, std::int64_t) { return part.share(0) > 0.5; });
  return parts_touching(dark - airways - dilated(gas, ct.radius(2 * kBody.thin_mm)), {}, lung_core);
}

}  // namespace

Body find_body(const CtScan& ct) {
  const Region flesh = flesh_of(ct);
  const Region enclosed = filled(flesh, ct.in_slices());
  const Region whole = enclosed | open_lungs(ct, flesh, enclosed);
  const double body_ml = ct.ml({voxels_in(whole), {}});
  // The skin's mixed voxels are as dark as lung.
  const Region skin =
      with_neighbours(dilated(~whole, ct.radius(kBody.skin_mm))) & ct.above(kLungs.lightest_usual);
  const Region dark =
      ct.below(kLungs.border) |
      opened(ct.between(kLungs.lightest_usual, kLungs.lightest_haze), ct.radius(kBody.thin_mm));
  const Region aerated =
      lungs_in(ct, (dark & whole) - skin, ~whole, body_ml / kLungs.body_per_lung);
  // A lung includes its vessels, and whatever else it encloses.
  const Region lungs = filled(closed(aerated, ct.radius(kLungs.vessel_mm))) & whole;
  return {filled(enclosed | lungs, ct.in_slices()), lungs};
}

}  // namespace voxseg
