#include "core/ops/thickness/thickness.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/thickness/ball_lists.hpp"

namespace voxseg {
namespace {

/// From a band's least squared radius to its greatest, so that its radii differ by a tenth.
constexpr float kBandRatio = 1.21F;

/// The rise to the ridge is under a radius, so a diameter is under so many.
constexpr float kMostRadiiPerDiameter = 4;

/// Threads share the lists by slices and by planes, so a thinner grid has too few.
constexpr std::size_t kLeastListedSide = 8;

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

/// The first has the balls that hold only their centres.
std::vector<BallBand> ball_bands() {
  // Far beyond the squared diagonal of any grid.
  constexpr float kHighest = 1e30F;
  std::vector<BallBand> bands;
  for (BallBand band{0, 1, 1}; band.low < kHighest; band.low = band.high, band.high *= kBandRatio) {
    while (band.widest < kMostRadiiPerDiameter * std::sqrt(band.high)) band.widest *= 2;
    bands.push_back(band);
  }
  return bands;
}

/// Returns the number of the band's balls.
std::int64_t cover_by_band(const Scan& scan, const Volume<InscribedBall>& balls,
                           const BallBand& band, const Volume<Parabola>& parabolas,
                           const Volume<float>& map) {
  const std::int64_t chosen = scan.queue->run(
      scan.footprint({reads(balls), writes(parabolas)}, 0, 1), [&](const Slab& slab) {
        apply(SeedBalls{slab[balls], band.low, band.high, band.tags_per_unit(), slab[parabolas]},
              slab);
      })[0];
  const bool is_first = band.low == 0;
  if (chosen == 0 && !is_first) return 0;
  if (!is_first) take_lower_envelope(scan, parabolas, 0);
  const float mm_per_tag = band.mm_per_tag(VoxelSteps(scan.grid).unit_mm);
  scan.queue->run(scan.footprint({reads(parabolas), is_first ? writes(map) : updates(map)}),
                  [&](const Slab& slab) {
                    apply(CoverVoxels{slab[parabolas], mm_per_tag, is_first, slab[map]}, slab);
                  });
  return chosen;
}

}  // namespace

LocalThickness local_thickness(const Scan& scan, const Volume<Label>& indices,
                               std::span<const Label> classes, Covering covering) {
  Volume<Parabola> parabolas = scan.make<Parabola>();
  Volume<InscribedBall> balls = scan.make<InscribedBall>();
  std::int64_t left = 0;
  for (const Label index : classes)
    left += inscribe_class(scan, indices, index, index == classes.front(), parabolas, balls);

  // No ball holds a voxel of another class, so all the classes share the bands.
  const std::vector<BallBand> bands = ball_bands();
  const auto bound_mm = [&](std::size_t used) {
    return bands[used - 1].widest * VoxelSteps(scan.grid).unit_mm;
  };
  std::size_t used = 0;
  if (covering == Covering::fastest && !scan.queue->is_on_gpu() &&
      std::ranges::min(scan.grid.extent.axes()) >= kLeastListedSide) {
    // The map and the lists take its memory.
    scan.queue->take(std::move(parabolas));
    const Volume<float> map = scan.make<float>();
    Buffer<InscribedBall> own = scan.queue->take(std::move(balls));
    scan.queue->run(scan.footprint({writes(map)}), [&](const Slab& slab) {
      used = cover_from_lists(scan.grid, std::move(own), bands, slab[map]);
    });
    return {map, bound_mm(used)};
  }
  const Volume<float> map = scan.make<float>();
  while (used == 0 || left > 0) left -= cover_by_band(scan, balls, bands[used++], parabolas, map);
  return {map, bound_mm(used)};
}

}  // namespace voxseg
