// The left and the right lung, and the airways between them (Hu, Hoffman and Reinhardt 2001).
#include "core/recipes/ct/compartments.hpp"
#include "core/recipes/ct/evidence.hpp"

namespace voxseg {
namespace {

/// Chosen on the CTs of docs/accuracy.md. Lengths are a human's, in mm.
struct ChestParameters {
  /// A component with this proportion on each side of the midline is both lungs. It is eroded up to
  /// so many times, and then cut there.
  double least_on_each_side = 0.1;
  int erosions = 5;

  /// A hollow organ is an airway by its proportions that are within `central_mm` of the midline,
  /// that are above the lungs' centre, and that are thicker than twice `widest_mm`. It must
  /// come as near as that to a lung.
  LogOdds central{0.5, 0.15};
  LogOdds superior{0.5, 0.15};
  LogOdds wide{0.05, -0.025};
  double central_mm = 40;
  double widest_mm = 13;
};
constexpr ChestParameters kChest;

Region left_lung_of(const CtScan& ct, const Region& lungs, const Region& left_half) {
  enum Side : Label { kLeft = 1, kRight };
  Region joined = lungs;
  Region parted = box_of(lungs.scan(), {}, {});
  for (int erosions = 0; erosions < kChest.erosions && voxels_in(joined) > 0; ++erosions) {
    if (erosions > 0) joined = eroded(joined, ct.radius(kThinMm), ct.slice_axes());
    const Region sided =
        parts_where(joined, {}, {left_half}, [](const PartSums& part, std::int64_t) {
          return std::min(part.share(0), 1 - part.share(0)) < kChest.least_on_each_side;
        });
    parted = parted | sided;
    joined = joined - sided;
  }
  const Region left_cores =
      (joined & left_half) |
      parts_where(parted, {}, {left_half},
                  [](const PartSums& part, std::int64_t) { return part.share(0) > 0.5; });
  const Volume<Label> sides = masked(ct.scan(), lungs).labels;
  paint(lungs, kRight, sides);
  paint(left_cores, kLeft, sides);
  absorb(lungs - parted - joined, sides);
  return select(ct.scan(), sides, kLeft, kLeft);
}

}  // namespace

Chest divide_chest(const CtScan& ct, const Anatomy& anatomy) {
  const Body& body = anatomy.body;
  if (voxels_in(body.lungs) == 0) return {body.lungs, body.lungs};
  // The skeleton stays symmetric when a lung has collapsed or is gone.
  const Vector3 middle = centre_of(voxels_in(anatomy.bones) > 0 ? anatomy.bones : body.whole);
  const auto right_of = [&](double mm) { return ct.beyond(Towards::right, middle, mm); };
  const Region airways =
      parts_where(body.gas, {},
                  {right_of(-kChest.central_mm) - right_of(kChest.central_mm),
                   ct.beyond(Towards::superior, centre_of(body.lungs), 0),
                   eroded(body.gas, ct.radius(kChest.widest_mm), ct.slice_axes()),
                   dilated(body.lungs, ct.radius(2 * kChest.widest_mm), ct.slice_axes())},
                  [](const PartSums& part, std::int64_t) {
                    return part.marked[3] > 0 && kChest.central(part.share(0)) +
                                                         kChest.superior(part.share(1)) +
                                                         kChest.wide(part.share(2)) >
                                                     1.5 * LogOdds::kBound;
                  });
  return {left_lung_of(ct, body.lungs, ~right_of(0)),
          with_neighbours(airways) & ct.below(kLightestFat) & body.whole};
}

}  // namespace voxseg
