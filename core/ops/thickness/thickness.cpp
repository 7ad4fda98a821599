#include "core/ops/thickness/thickness.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/distance/distance.hpp"

namespace voxseg {
namespace {

/// From a band's least squared radius to its greatest, so that its radii differ by a tenth.
constexpr float kBandRatio = 1.21F;

/// The rise to the ridge is under a radius, so a diameter is under so many.
constexpr float kMostRadiiPerDiameter = 4;

/// Returns the number of its balls.
std::int64_t inscribe_class(const Scan& scan, const Volume<Label>& indices, Label index,
                            bool is_first, const Volume<Parabola>& parabolas,
                            const Volume<InscribedBall>& balls) {
  scan.queue->run(scan.footprint({reads(indices), writes(parabolas)}, 1), [&](const Slab& slab) {
    apply(SeedSurface{slab[indices], index, slab[parabolas]}, slab);
  });
  take_lower_envelope(scan, parabolas);
  const Vector3 along = VoxelSteps(scan.grid).along;
  const AxisLengths steps{static_cast<float>(along[0]), static_cast<float>(along[1]),
                          static_cast<float>(along[2])};
  return scan.queue->run(
      scan.footprint({reads(parabolas), is_first ? writes(balls) : updates(balls)}, 1, 1),
      [&](const Slab& slab) {
        apply(InscribeBalls{slab[parabolas], steps, is_first, slab[balls]}, slab);
      })[0];
}

}  // namespace

LocalThickness local_thickness(const Scan& scan, const Volume<Label>& indices,
                               std::span<const Label> classes) {
  const Volume<Parabola> parabolas = scan.make<Parabola>();
  const Volume<InscribedBall> balls = scan.make<InscribedBall>();
  std::int64_t left = 0;
  for (const Label index : classes)
    left += inscribe_class(scan, indices, index, index == classes.front(), parabolas, balls);

  // No ball holds a voxel of another class, so all the classes share the bands.
  const double unit_mm = VoxelSteps(scan.grid).unit_mm;
  LocalThickness found{scan.make<float>()};
  // It is a power of two, so that tags hold whole diameters exactly.
  float widest = 1;
  for (float low = 0, high = 1; low == 0 || left > 0; low = high, high *= kBandRatio) {
    while (widest < kMostRadiiPerDiameter * std::sqrt(high)) widest *= 2;
    const std::int64_t chosen = scan.queue->run(
        scan.footprint({reads(balls), writes(parabolas)}, 0, 1), [&](const Slab& slab) {
          apply(SeedBalls{slab[balls], low, high, Parabola::kTags / widest, slab[parabolas]}, slab);
        })[0];
    const bool is_first = low == 0;
    if (chosen == 0 && !is_first) continue;
    left -= chosen;
    // The first band's balls hold only their centres.
    if (!is_first) take_lower_envelope(scan, parabolas, 0);
    found.bound_mm = widest * unit_mm;
    const auto mm_per_tag = static_cast<float>(found.bound_mm / Parabola::kTags);
    scan.queue->run(
        scan.footprint({reads(parabolas), is_first ? writes(found.map) : updates(found.map)}),
        [&](const Slab& slab) {
          apply(CoverVoxels{slab[parabolas], mm_per_tag, is_first, slab[found.map]}, slab);
        });
  }
  return found;
}

}  // namespace voxseg
