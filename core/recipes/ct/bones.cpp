// Contrast agent can be as bright as bone. But it fills thick pools evenly, and has no cortex.
#include "core/recipes/ct/anatomy.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct BoneParameters {
  int faintest = 120;
  /// Every bone is this bright in this proportion of its voxels.
  int cortex = 280;
  double least_cortex = 0.03;
  double closing_mm = 3;

  /// A pool is even within this distance in its slice, and survives an opening of this radius.
  double even_mm = 3;
  double pool_opening_mm = 1.5;
  double least_pool_ml = 1;
  /// It has a cortex if something brighter lies within this of too much of its surface.
  double rim_mm = 8;
  /// That is these proportions for a small pool, for one over `medium_ml`, and for one over
  /// `large_ml`. In a blurred scan a little marrow can lack a rim, and a heart has streaks of
  /// agent.
  std::array<double, 3> most_rim{0.04, 0.2, 0.5};
  double medium_ml = 12;
  double large_ml = 200;
  /// It is solid bone if half of it is above the first value or, over `dense_ml`, the second.
  int solid = 500;
  int solid_if_large = 750;
  double dense_ml = 100;
  /// A pool is grown by this, up to this value. It is arterial if this proportion is like cortex.
  double pool_margin_mm = 5;
  int brightest_organ = 350;
  double least_arterial = 0.2;

  /// A branch touches an artery with this proportion of its voxels, or touches hollows, which a
  /// closing of this radius finds, with less than this.
  double least_contact = 0.05;
  double hollow_mm = 4;
  double most_hollow = 0.15;
  double branch_margin_mm = 2;
  /// What lies within twice this of an artery is enhanced tissue, unless bone is within this.
  double perfused_mm = 6;
  double bone_margin_mm = 4;

  /// Marrow is a hole of less than this area, in which less than these proportions are like water
  /// and have a way out, and are gas.
  double most_marrow_cm2 = 20;
  int water_low = -15;
  int water_high = 60;
  double most_open_water = 0.6;
  double most_gas = 0.05;
};
constexpr BoneParameters kBones;

/// The even middles of organs and vessels.
Region pools_in(const CtScan& ct, const Region& bright) {
  const Region even =
      opened(bright - ct.differs_in_slice(kBones.even_mm), ct.radius(kBones.pool_opening_mm));
  const Region surface = even - eroded(even, ct.radius(0));
  return parts_where(
      even, {},
      {surface, surface & ct.has_brighter(kBones.rim_mm), ct.above(kBones.solid),
       ct.above(kBones.solid_if_large)},
      [&](const PartSums& part, std::int64_t) {
        const double ml = ct.ml(part);
        const double most_rim =
            kBones.most_rim[ml > kBones.large_ml ? 2 : (ml > kBones.medium_ml ? 1 : 0)];
        const bool has_cortex = part.share(1) > most_rim * part.share(0);
        const bool is_solid_bone = part.share(ml > kBones.dense_ml ? 3 : 2) > 0.5;
        return ml > kBones.least_pool_ml && !has_cortex && !is_solid_bone;
      });
}

/// The pools that are as bright as cortex, with the vessels that leave them: bright components that
/// touch them widely, or have no hollows.
Region arteries_of(const CtScan& ct, const Region& pools, const Region& hard,
                   const Region& tissue) {
  const Region trunks = dilated(pools, ct.radius(kBones.pool_margin_mm));
  const Region hollows = (closed(hard, ct.radius(kBones.hollow_mm)) & tissue) - hard -
                         dilated(trunks, ct.radius(kBones.hollow_mm));
  const Region branches =
      parts_where(hard - trunks, {}, {with_neighbours(trunks), with_neighbours(hollows)},
                  [](const PartSums& part, std::int64_t) {
                    return part.marked[0] > 0 && (part.share(0) > kBones.least_contact ||
                                                  part.share(1) < kBones.most_hollow);
                  });
  return trunks | dilated(branches, ct.radius(kBones.branch_margin_mm));
}

Region contrast_agent_in(const CtScan& ct, const Region& bright, const Region& hard,
                         const Region& tissue) {
  const Region pools = pools_in(ct, bright);
  bool has_strong = false;
  const Region strong = parts_where(pools, {}, {hard}, [&](const PartSums& part, std::int64_t) {
    has_strong |= part.share(0) > kBones.least_arterial;
    return part.share(0) > kBones.least_arterial;
  });
  Region organs =
      dilated(pools - strong, ct.radius(kBones.pool_margin_mm)) - ct.above(kBones.brightest_organ);
  if (!has_strong) return organs;
  const Region arteries = arteries_of(ct, strong, hard, tissue);
  // This takes in the heart's muscle, and the organs that the arteries feed.
  const Region fed =
      dilated(dilated(arteries, ct.radius(kBones.perfused_mm)), ct.radius(kBones.perfused_mm)) -
      dilated(hard - arteries, ct.radius(kBones.bone_margin_mm));
  return organs | arteries | fed;
}

}  // namespace

Region find_bones(const CtScan& ct, const Region& tissue) {
  const Region bright = ct.above(kBones.faintest) & tissue;
  const Region hard = ct.above(kBones.cortex) & tissue;
  const Region shells = closed(
      parts_where(
          bright - contrast_agent_in(ct, bright, hard, tissue), {}, {hard},
          [](const PartSums& part, std::int64_t) { return part.share(0) > kBones.least_cortex; }),
      ct.radius(kBones.closing_mm));
  // The spinal canal is a ring too, but holds what is like water, and has ways out. The skull is
  // too wide, and sinuses hold air.
  const Region edge = faces_of(ct.scan(), ct.in_slices().axes());
  const Region open = parts_touching(~shells, {}, edge);
  const Region marrow = parts_where(
      ~shells, ct.in_slices(),
      {edge, ct.between(kBones.water_low, kBones.water_high) & open, ct.below(kDensestLung)},
      [&](const PartSums& part, std::int64_t) {
        return part.marked[0] == 0 && ct.cm2(part) < kBones.most_marrow_cm2 &&
               part.share(1) < kBones.most_open_water && part.share(2) < kBones.most_gas;
      });
  return ((shells | marrow) & tissue) - ct.below(kDensestLung);
}

}  // namespace voxseg
