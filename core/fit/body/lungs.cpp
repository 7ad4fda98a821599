// A patient's outline, and the lungs in it.
#include "core/fit/body/anatomy.hpp"

namespace voxseg {
namespace {

/// A table, clothes and cables are thinner than twice this.
constexpr double kThinMm = 3;

/// Air is darker than this, even behind scatter, and most of a lung is not.
constexpr int kDarkestLung = -950;
/// Only disease, faeces and mixed voxels are lighter.
constexpr int kLightestUsualLung = -600;

/// The largest thick part, and any that could be a limb.
Region flesh_of(const CtScan& ct) {
  const Region core = eroded(ct.above(kDensestLung), ct.radius(kThinMm));
  const Region kept =
      parts_where(core, {}, {eroded(core, ct.radius(5)), ct.between(-200, 90)},
                  [](const PartSums& part, std::int64_t largest) {
                    return part.voxels == largest || (part.marked[0] > 0 && part.share(1) > 0.5);
                  });
  return with_neighbours(dilated(kept, ct.radius(kThinMm))) & ct.above(-500);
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
  return parts_where(at_edge, ct.in_slices(), {},
                     [&](const PartSums& part, std::int64_t) { return ct.cm2(part) > 3; });
}

/// Where the field of view cuts a lung, it is as open as the air around the patient. But it is
/// denser, and bedding lies against fat where a lung lies against muscle and organs.
Region open_lungs(const CtScan& ct, const Region& flesh, const Region& enclosed) {
  const Region fill = fill_of(ct);
  const Region open = ct.below(kDensestLung) - enclosed - dilated(fill, ct.radius(2));
  // No chink along the edge of the view must join a lung to the air.
  const Region core = eroded(open, ct.radius(kThinMm));
  const auto near = [&](const Region& region, double mm) {
    return with_neighbours(dilated(region, ct.radius(mm)));
  };
  const Region walls = near(flesh, kThinMm);
  const Region lean =
      near(dilated(opened(ct.above(-25) & flesh, ct.radius(2.5)), ct.radius(5)), kThinMm);
  const Region found = parts_where(
      core, {}, {ct.below(-970), walls, walls & lean}, [&](const PartSums& part, std::int64_t) {
        return ct.ml(part) > 5 && part.share(0) < 0.25 && part.share(2) > 0.28 * part.share(1);
      });
  return closed(near(found, 2 * kThinMm) & ct.below(kDensestLung), ct.radius(kThinMm)) - fill;
}

/// Among the `dark` voxels. `least_ml` is what a lung has unless the scan ends in it.
Region lungs_in(const CtScan& ct, const Region& dark, const Region& outside, double least_ml) {
  const Region core = eroded(dark, ct.radius(kThinMm));
  const Region air = ct.below(kDarkestLung);
  std::array<bool, 3> is_axial = ct.in_slices().axes();
  for (bool& own : is_axial) own = !own;
  const Region cut = faces_of(ct.scan(), is_axial) |
                     with_neighbours(dilated(dark & with_neighbours(outside), ct.radius(kThinMm)));
  const Region lung_core =
      parts_where(core, {}, {air, ct.between(kDarkestLung, kLightestUsualLung), cut},
                  [&](const PartSums& part, std::int64_t) {
                    const double ml = ct.ml(part);
                    // Emphysema leaves much air, but in a large lung.
                    return ml > least_ml ? part.share(0) < (ml > 8 * least_ml ? 0.75 : 0.5)
                                         : part.marked[2] > 0 && ml > 2 && part.share(1) > 0.75;
                  });
  // The windpipe, and gas that touches a lung through the diaphragm.
  const Region airways = parts_where(
      dark, ct.in_slices(), {core, core & ct.below(-920)}, [&](const PartSums& part, std::int64_t) {
        return ct.cm2(part) < 8 && part.share(1) > 0.75 * part.share(0);
      });
  const Region gas =
      parts_where(core - lung_core, {}, {air},
                  [](const PartSums& part, std::int64_t) { return part.share(0) > 0.5; });
  return parts_touching(dark - airways - dilated(gas, ct.radius(2 * kThinMm)), {}, lung_core);
}

}  // namespace

Body find_body(const CtScan& ct) {
  const Region flesh = flesh_of(ct);
  const Region enclosed = filled(flesh, ct.in_slices());
  const Region whole = enclosed | open_lungs(ct, flesh, enclosed);
  const double body_ml = ct.ml({voxels_in(whole), {}});
  // The skin's mixed voxels are as dark as lung.
  const Region skin = with_neighbours(dilated(~whole, ct.radius(1))) & ct.above(kLightestUsualLung);
  // A voxel on a lung's border goes to what fills most of it, but a thick haze is diseased lung.
  const Region dark = ct.below(-450) | opened(ct.between(-600, -150), ct.radius(kThinMm));
  const Region aerated = lungs_in(ct, (dark & whole) - skin, ~whole, body_ml / 80);
  // With its vessels, and whatever else it encloses.
  const Region lungs = filled(closed(aerated, ct.radius(2))) & whole;
  return {filled(enclosed | lungs, ct.in_slices()), lungs};
}

}  // namespace voxseg
