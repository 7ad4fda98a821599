// Contrast agent can be as bright as bone. But it fills thick pools, and has no cortex.
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/evidence.hpp"
#include "core/recipes/ct/marrow.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths, areas and volumes are a human's, in mm, cm2 and
/// ml, and values are in HU.
struct BoneParameters {
  /// The least values of bone, of most spongy bone, of what no organ reaches, of a thick cortex,
  /// and of what no artery reaches.
  int faintest = 120;
  int spongy = 175;
  int hard = 300;
  int cortex = 450;
  int solid = 650;

  /// A pool survives an erosion by this in its slice, and its margin reaches so far from that core.
  double core_mm = 4.5;
  double margin_mm = 7;
  /// A core is a bone by its proportions that have something brighter within `rim_mm`, that are
  /// spongy and have a cortex there, and that are solid or a thin cortex themselves; and by its
  /// log2 volume.
  double rim_mm = 8;
  LogOdds rimmed{0.33, 0.1};
  LogOdds beside_cortex{0.03, 0.04};
  LogOdds solidity{0.3, 0.05};
  LogOdds smallness{0, -0.5};
  /// Its slices with lower odds than this have no cortex, and a vertebra has no more of them
  /// together.
  double bare_odds = -1;
  double largest_bare_ml = 20;
  /// A slice of one is blood within a calcified wall if this proportion is fainter than spongy
  /// bone.
  LogOdds faint{0.7, -0.1};
  /// A pool is an artery if this proportion of it is hard.
  double least_arterial = 0.15;

  /// Any other component is a bone by its proportions that are hard, and that touch a pool.
  LogOdds hardness{0.04, 0.02};
  LogOdds contact{0.05, -0.02};
  /// That contact counts the less, the nearer it is to this volume, which no vessel has.
  double largest_branch_ml = 15;
  /// One under that volume is a branch of an artery by its proportions that continue one, and that
  /// are cortex.
  LogOdds arterial_contact{0.005, -0.0025};
  LogOdds cortical{0.02, 0.01};
  /// Fainter bone counts within this of those.
  double faint_mm = 9.5;

  /// Faint tissue that survives an opening by this in its slice is no thin cortex. It is cartilage
  /// or an organ if this proportion of it is as bright as bone, and that of its border is
  /// uncovered.
  double plateau_mm = 2;
  double least_bright = 0.6;
  double least_uncovered = 0.4;

  /// A scanner's blur spreads a cortex so far, and its bright fringe is so thick.
  double blur_mm = 3.2;
  double fringe_mm = 1.5;
};
constexpr BoneParameters kBones;

/// The voxels of the tissue that reach each of the least values above.
struct Densities {
  Region bright;
  Region spongy;
  Region hard;
};

/// The cores of enhanced organs and vessels.
Region pools_in(const CtScan& ct, const Densities& densities, const Region& cortex) {
  const Region core = eroded(densities.bright, ct.radius(kBones.core_mm), ct.slice_axes());
  const std::vector marks{
      ct.has_brighter(core, kBones.rim_mm),
      dilated(cortex, ct.radius(kBones.rim_mm), ct.slice_axes()) - densities.hard,
      ct.above(kBones.solid) | (cortex - opened(core, ct.radius(kThinMm), ct.slice_axes())),
      core - densities.spongy};
  const auto odds = [](const PartSums& part) {
    return kBones.rimmed(part.share(0)) + std::max(kBones.beside_cortex(part.share(1)), 0.0) +
           2 * std::max(kBones.solidity(part.share(2)), 0.0);
  };
  const Region pools = parts_where(core, {}, marks, [&](const PartSums& part, std::int64_t) {
    return odds(part) + 2 * std::max(kBones.smallness(log2_of(ct.ml(part))), 0.0) < 0;
  });
  // A single contact joins the aorta to the spine, so each slice has a say. But a slice of a
  // vertebra may lack its cortex, so it takes many such in a row, or a calcified wall around blood.
  const Region rest = core - pools;
  const Region bare = parts_where(
      rest, ct.in_slices(), marks,
      [&](const PartSums& part, std::int64_t) { return odds(part) < kBones.bare_odds; });
  const Region vessels = parts_where(bare, {}, {}, [&](const PartSums& part, std::int64_t) {
    return ct.ml(part) > kBones.largest_bare_ml;
  });
  return pools | vessels |
         parts_where(rest, ct.in_slices(), marks, [&](const PartSums& part, std::int64_t) {
           const double blood = std::min(kBones.faint(part.share(3)), 0.0);
           return std::min(ct.cm2(part), 1.0) * (odds(part) + 3 * blood) < -LogOdds::kBound;
         });
}

/// The bright voxels of bones, without those of contrast agent.
Region mineral_in(const CtScan& ct, const Densities& densities) {
  const auto& [bright, spongy, hard] = densities;
  const Region cortex = ct.above(kBones.cortex);
  const Region pools = pools_in(ct, densities, cortex);
  const Region arteries = parts_where(pools, {}, {hard}, [](const PartSums& part, std::int64_t) {
    return part.share(0) > kBones.least_arterial;
  });
  const double margin = ct.radius(kBones.margin_mm);
  const Region arterial = dilated(arteries, margin);
  const Region agent = arterial | (dilated(pools - arteries, margin) - hard);
  const Region cores = parts_where(
      spongy - agent, {},
      {hard, with_neighbours(agent), with_neighbours(arterial & spongy), cortex},
      [&](const PartSums& part, std::int64_t) {
        const double smallness = std::max(1 - ct.ml(part) / kBones.largest_branch_ml, 0.0);
        const double no_branch =
            std::max(kBones.arterial_contact(part.share(2)), kBones.cortical(part.share(3)));
        const double against = smallness * std::min(kBones.contact(part.share(1)), 0.0) +
                               (smallness > 0 ? std::min(no_branch, 0.0) : 0);
        return kBones.hardness(part.share(0)) + 2 * against > 0;
      });
  // An enhanced liver is as bright as the faintest bone, and touches the ribs.
  return (bright - agent) & dilated(cores, ct.radius(kBones.faint_mm));
}

/// Cartilage and enhanced organs are as bright as faint marrow, but no cortex covers them.
Region without_cartilage(const CtScan& ct, const Region& bones, const Densities& densities) {
  // A thick slice blurs away the cortex above and below it, so only that in the slice counts.
  const auto beside = [&](const Region& region) {
    return dilated(region, ct.radius(0), ct.slice_axes());
  };
  const Region faint = bones - densities.spongy;
  const Region cartilage =
      parts_where(opened(faint, ct.radius(kBones.plateau_mm), ct.slice_axes()), {},
                  {densities.bright, beside(~bones), beside(bones - faint)},
                  [](const PartSums& part, std::int64_t) {
                    return part.share(0) > kBones.least_bright &&
                           part.share(1) > kBones.least_uncovered * (part.share(1) + part.share(2));
                  });
  return bones - (with_neighbours(cartilage) & faint);
}

/// Blur lifts the voxels beside a dense cortex over any fixed threshold. The true edge lies at half
/// the cortex's maximum (the 50 % relative threshold; Prevrhal et al. 1999). A hard voxel stays, as
/// it may be a thinner cortex.
Region without_fringe(const CtScan& ct, const Region& bones, const Region& hard) {
  // Blur does not reach the middle of a larger voxel, which is bright by the bone that it holds.
  if (ct.radius(kBones.blur_mm) > ct.length(kBones.blur_mm)) return bones;
  const Region surface = bones - eroded(bones, ct.radius(kBones.fringe_mm), ct.slice_axes());
  return bones - ct.under_half_maximum(surface - hard, kBones.blur_mm);
}

}  // namespace

Region find_bones(const CtScan& ct, const Region& tissue) {
  const Densities densities{ct.above(kBones.faintest) & tissue, ct.above(kBones.spongy) & tissue,
                            ct.above(kBones.hard) & tissue};
  const Region bones =
      (with_marrow(ct, mineral_in(ct, densities), densities.bright) & tissue) - ct.airy();
  return without_fringe(ct, without_cartilage(ct, bones, densities), densities.hard);
}

}  // namespace voxseg
