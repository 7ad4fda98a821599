// Contrast agent can be as bright as bone. But it fills thick pools, and has no cortex.
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/evidence.hpp"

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
  /// Fainter bone counts within this of those. The closing then seals a cortex.
  double faint_mm = 9.5;
  double closing_mm = 3;

  /// A hole is marrow by its log2 area, and by its proportions that are like water and have a way
  /// out, and that are gas.
  LogOdds hole_size{4.3, -0.3};
  LogOdds open_water{0.7, -0.15};
  LogOdds gas{0.05, -0.025};
  int water_low = -20;
  int water_high = 70;
  /// Holes with this proportion of the cord's values are the spinal canal, and it goes on so far
  /// along the spine.
  int cord_low = 0;
  int cord_high = 60;
  double least_cord = 0.45;
  double canal_mm = 15;
};
constexpr BoneParameters kBones;

/// The cores of enhanced organs and vessels.
Region pools_in(const CtScan& ct, const Region& bright, const Region& hard) {
  const Region core = eroded(bright, ct.radius(kBones.core_mm), ct.slice_axes());
  const Region cortex = ct.above(kBones.cortex);
  const std::vector marks{
      ct.has_brighter(core, kBones.rim_mm),
      dilated(cortex, ct.radius(kBones.rim_mm), ct.slice_axes()) - hard,
      ct.above(kBones.solid) | (cortex - opened(core, ct.radius(kThinMm), ct.slice_axes())),
      ct.below(kBones.spongy)};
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

Region contrast_agent_in(const CtScan& ct, const Region& bright, const Region& hard) {
  const Region pools = pools_in(ct, bright, hard);
  const Region arteries = parts_where(pools, {}, {hard}, [](const PartSums& part, std::int64_t) {
    return part.share(0) > kBones.least_arterial;
  });
  const double margin = ct.radius(kBones.margin_mm);
  return dilated(arteries, margin) | (dilated(pools - arteries, margin) - hard);
}

/// The shells with their marrow. The spinal canal is a ring too, but holds what is like water, and
/// has ways out. The skull is too wide, and sinuses hold air.
Region with_marrow(const CtScan& ct, const Region& shells, const Region& bright) {
  const Region whole = filled(shells, ct.in_slices());
  const Region water = ct.between(kBones.water_low, kBones.water_high);
  // The closing may have sealed all of the canal's ways out. Marrow that leaks is short.
  const Region long_holes =
      eroded((whole - shells) & water, ct.length(2 * kBones.canal_mm), ct.across_slices()) &
      parts_touching(~bright, {}, ct.slice_edges());
  const Region open_water = water & parts_touching(~shells, {}, ct.slice_edges() | long_holes);
  const Region hollows = parts_where(whole - shells, ct.in_slices(), {open_water, ct.airy()},
                                     [&](const PartSums& part, std::int64_t) {
                                       return kBones.hole_size(log2_of(ct.cm2(part))) +
                                                  kBones.open_water(part.share(0)) +
                                                  kBones.gas(part.share(1)) <
                                              2 * LogOdds::kBound;
                                     });
  // In large voxels, single slices of the canal are mixed with its walls.
  const Region canal = parts_where(
      hollows, {}, {ct.between(kBones.cord_low, kBones.cord_high)},
      [](const PartSums& part, std::int64_t) { return part.share(0) > kBones.least_cord; });
  return whole - hollows -
         (with_neighbours(dilated(canal, ct.length(kBones.canal_mm), ct.across_slices())) - bright);
}

}  // namespace

Region find_bones(const CtScan& ct, const Region& tissue) {
  const Region bright = ct.above(kBones.faintest) & tissue;
  const Region hard = ct.above(kBones.hard) & tissue;
  const Region agent = contrast_agent_in(ct, bright, hard);
  const Region cores =
      parts_where((ct.above(kBones.spongy) & tissue) - agent, {}, {hard, with_neighbours(agent)},
                  [&](const PartSums& part, std::int64_t) {
                    const double branch = std::max(1 - ct.ml(part) / kBones.largest_branch_ml, 0.0);
                    return kBones.hardness(part.share(0)) +
                               2 * branch * std::min(kBones.contact(part.share(1)), 0.0) >
                           0;
                  });
  // An enhanced liver is as bright as the faintest bone, and touches the ribs.
  const Region faint = (bright - agent) & dilated(cores, ct.radius(kBones.faint_mm));
  const Region shells = closed(faint, ct.length(kBones.closing_mm));
  return (with_marrow(ct, shells, bright) & tissue) - ct.airy();
}

}  // namespace voxseg
