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

/// Where the field of view cuts a lung, it is as open as the air around the patient. But it is
/// denser, and more of its outline is flesh.
Region open_lungs(const CtScan& ct, const Region& flesh, const Region& enclosed) {
  const Region data = inside_of(ct.scan());
  const Region edge = faces_of(ct.scan(), ct.in_slices().axes()) | dilated(~data, ct.radius(0));
  const std::vector<Region> marks{dilated(flesh, ct.radius(0)), edge, ct.below(-970),
                                  ct.between(-920, kLightestUsualLung)};
  return parts_where(
      data - enclosed, ct.in_slices(), marks, [&](const PartSums& part, std::int64_t) {
        const double walls = part.share(0);
        return ct.cm2(part) > 3 &&
               ((part.share(2) < 0.25 && walls > 1.5 * part.share(1)) ||
                (part.share(2) < 0.1 && part.share(3) > 0.5 && walls > 0.6 * part.share(1)));
      });
}

/// Among the `dark` voxels. `least_ml` is what a lung has unless the scan ends in it.
Region lungs_in(const CtScan& ct, const Region& dark, double least_ml) {
  const Region core = eroded(dark, ct.radius(kThinMm));
  const Region air = ct.below(kDarkestLung);
  std::array<bool, 3> is_axial = ct.in_slices().axes();
  for (bool& own : is_axial) own = !own;
  const Region lung_core = parts_where(
      core, {}, {air, ct.between(kDarkestLung, kLightestUsualLung), faces_of(ct.scan(), is_axial)},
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
  return parts_where(dark - airways - dilated(gas, ct.radius(2 * kThinMm)), {}, {lung_core},
                     has_mark);
}

}  // namespace

Body find_body(const CtScan& ct) {
  const Region flesh = flesh_of(ct);
  const Region enclosed = filled(flesh, ct.in_slices());
  const Region whole = enclosed | open_lungs(ct, flesh, enclosed);
  const double body_ml = ct.ml({voxels_in(whole), {}});
  // The skin's mixed voxels are as dark as lung.
  const Region skin = with_neighbours(dilated(inside_of(ct.scan()) - whole, ct.radius(1)));
  // A voxel on a lung's border goes to what fills most of it, but a thick haze is diseased lung.
  const Region dark = ct.below(-450) | opened(ct.between(-600, -150), ct.radius(kThinMm));
  const Region aerated = lungs_in(ct, (dark & whole) - skin, body_ml / 80);
  // With its vessels, and whatever else it encloses.
  const Region lungs = filled(closed(aerated, ct.radius(2))) & whole;
  return {filled(enclosed | lungs, ct.in_slices()), lungs};
}

}  // namespace voxseg
