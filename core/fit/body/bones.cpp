// Contrast agent can be as bright as bone. But it fills thick pools evenly, and has no cortex.
#include "core/fit/body/anatomy.hpp"

namespace voxseg {
namespace {

constexpr int kFaintestBone = 120;
/// Every bone is this bright somewhere.
constexpr int kCortex = 280;

/// The even middles of organs and vessels.
Region pools_in(const CtScan& ct, const Region& bright) {
  const Region even = opened(bright - ct.differs_in_slice(3), ct.radius(1.5));
  const Region skin = even - eroded(even, ct.radius(0));
  return parts_where(even, {}, {skin, skin & ct.has_brighter(8), ct.above(500), ct.above(750)},
                     [&](const PartSums& part, std::int64_t) {
                       const double ml = ct.ml(part);
                       // In a blurred scan a small part of the marrow can lack a rim, and a heart
                       // has streaks of unmixed agent.
                       const double most_rim = ml > 200 ? 0.5 : (ml > 12 ? 0.2 : 0.04);
                       const bool has_cortex = part.share(1) > most_rim * part.share(0);
                       const bool is_solid_bone = part.share(ml > 100 ? 3 : 2) > 0.5;
                       return ml > 1 && !has_cortex && !is_solid_bone;
                     });
}

/// Those that are as bright as cortex, with the vessels that leave them: bright parts that touch
/// them widely, or have no hollows.
Region arteries_of(const CtScan& ct, const Region& pools, const Region& hard,
                   const Region& tissue) {
  const Region trunks = dilated(pools, ct.radius(5));
  const Region hollows =
      (closed(hard, ct.radius(4)) & tissue) - hard - dilated(trunks, ct.radius(4));
  const Region branches =
      parts_where(hard - trunks, {}, {with_neighbours(trunks), with_neighbours(hollows)},
                  [](const PartSums& part, std::int64_t) {
                    return part.marked[0] > 0 && (part.share(0) > 0.05 || part.share(1) < 0.15);
                  });
  return trunks | dilated(branches, ct.radius(2));
}

Region contrast_agent_in(const CtScan& ct, const Region& bright, const Region& hard,
                         const Region& tissue) {
  const Region pools = pools_in(ct, bright);
  bool has_strong = false;
  const Region strong = parts_where(pools, {}, {hard}, [&](const PartSums& part, std::int64_t) {
    has_strong |= part.share(0) > 0.2;
    return part.share(0) > 0.2;
  });
  Region organs = dilated(pools - strong, ct.radius(5)) - ct.above(kCortex + 70);
  if (!has_strong) return organs;
  const Region arteries = arteries_of(ct, strong, hard, tissue);
  // The heart's muscle, and the organs that they feed.
  const Region fed = dilated(dilated(arteries, ct.radius(6)), ct.radius(6)) -
                     dilated(hard - arteries, ct.radius(4));
  return organs | arteries | fed;
}

}  // namespace

Region find_bones(const CtScan& ct, const Region& tissue) {
  const Region bright = ct.above(kFaintestBone) & tissue;
  const Region hard = ct.above(kCortex) & tissue;
  const Region shells =
      closed(parts_where(bright - contrast_agent_in(ct, bright, hard, tissue), {}, {hard},
                         [](const PartSums& part, std::int64_t) { return part.share(0) > 0.03; }),
             ct.radius(3));
  // The spinal canal is a ring too, but holds what is like water, and has ways out. The skull is
  // too wide, and sinuses hold air.
  const Region edge = faces_of(ct.scan(), ct.in_slices().axes());
  const Region open = parts_touching(~shells, {}, edge);
  const Region marrow = parts_where(~shells, ct.in_slices(),
                                    {edge, ct.between(-15, 60) & open, ct.below(kDensestLung)},
                                    [&](const PartSums& part, std::int64_t) {
                                      return part.marked[0] == 0 && ct.cm2(part) < 20 &&
                                             part.share(1) < 0.6 && part.share(2) < 0.05;
                                    });
  return ((shells | marrow) & tissue) - ct.below(kDensestLung);
}

}  // namespace voxseg
