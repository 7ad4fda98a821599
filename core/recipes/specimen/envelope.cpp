#include "core/recipes/specimen/envelope.hpp"

#include "core/base/statistics.hpp"
#include "core/ops/distance/distance.hpp"
#include "core/ops/hull/hull.hpp"
#include "core/ops/parts/parts.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

/// Chosen on the phantoms of tests/cli/test_specimens.py, and on a micro-CT of a carbon felt.
struct EnvelopeParameters {
  /// A detail is the specimen's size over this.
  double details_per_size = 40;
  /// An outer layer is so many details deep.
  double layer_details = 4;
  /// A component that lies only in that layer, as a holder's wall does, is left out unless this
  /// proportion of it survives an erosion by one detail.
  double least_thick = 0.2;
  /// A component of the closing is dust unless it has this proportion of the largest's voxels.
  double least_beside_largest = 0.05;
  /// The closing's radius starts at one detail, and doubles up to so many times, as long as that
  /// adds this proportion to the volume.
  int most_doublings = 4;
  double least_growth = 0.04;
  /// A void is no pore if it lies so many times further from the solid than this quantile of a
  /// sample of the pores' voxels does.
  double most_pore_radii = 2.5;
  double pore_quantile = 0.99;
  std::size_t sample_voxels = 1 << 13;
  /// The hull may add up to so many times the closing's pores, which a solid stone's dents exceed.
  double most_dents_per_pore = 2;
  /// A section has the solid fraction of the volume (Delesse's principle). The view's faces are
  /// sections if they have this proportion of it, which allows for a crop of only a few pores.
  double least_section = 0.25;
};
constexpr EnvelopeParameters kEnvelope;

double count_of(const Region& region) {
  return static_cast<double>(voxels_in(region));
}

Region hull_of(const Region& region) {
  return ConvexHull(region).voxels() & inside_of(region.scan());
}

/// Without its outer layer.
Region interior_of(const Region& region) {
  return eroded(region, kEnvelope.layer_details * detail_mm(region));
}

/// The material, without noise and without a holder's thin wall.
Region solid_of(const Scan& scan, const Material& material) {
  const Calibration calibration = scan.calibrations.front();
  const Region bright = at_least(scan, calibration.sample(material.border));
  // Noise crosses the border, but in few voxels together, and seldom reaches the mean.
  const Region pieces = parts_where(bright, {}, {at_least(scan, calibration.sample(material.mean))},
                                    [](const PartSums& part, std::int64_t largest) {
                                      return part.voxels == largest ||
                                             (part.voxels > kCubeVoxels && part.marked[0] > 0);
                                    });
  return parts_where(pieces, {}, {eroded(pieces, detail_mm(pieces)), interior_of(hull_of(pieces))},
                     [](const PartSums& part, std::int64_t largest) {
                       return part.voxels == largest || part.share(0) > kEnvelope.least_thick ||
                              part.marked[1] > 0;
                     });
}

/// What is not solid, by its distance from that.
class Voids {
 public:
  explicit Voids(const Region& solid) : solid_(solid), distances_(distances_to(solid)) {}

  /// The closing by `mm`, with the holes in the slices across each axis filled.
  [[nodiscard]] Region closing(double mm) const {
    const std::array<std::size_t, 3> sizes = solid_.scan().grid.extent.axes();
    Region whole = within(mm);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (sizes[(axis + 1) % 3] > 1 && sizes[(axis + 2) % 3] > 1) whole = filled(whole, {6, axis});
    }
    return eroded(whole, mm) | solid_;
  }

  /// No voxel of `added` lies much further from the solid than those of the `pores` do.
  [[nodiscard]] bool are_as_narrow(const Region& added, const Region& pores) const {
    if (voxels_in(pores) == 0) return false;
    Scan sampled = masked(solid_.scan(), pores);
    sampled.samples = distances_;
    sampled.calibrations = {{}};
    const float radius =
        quantile_of(samples_at(sampled, sample_voxels(sampled, kEnvelope.sample_voxels)),
                    kEnvelope.pore_quantile);
    return voxels_in(added - within(kEnvelope.most_pore_radii * radius)) == 0;
  }

 private:
  [[nodiscard]] Region within(double mm) const {
    // Settles a voxel that lies at just that distance, as `dilated` does.
    constexpr double kRounding = 1 + 5e-5;
    return select(solid_.scan(), distances_, 0, static_cast<float>(mm * kRounding));
  }

  Region solid_;
  Volume<float> distances_;
};

/// The view cuts through the solid across every axis.
bool is_cut_all_round(const Region& solid) {
  const Scan& scan = solid.scan();
  const Region view = inside_of(scan);
  const Region rim = with_neighbours(~view);
  const double least = kEnvelope.least_section * count_of(solid) / count_of(view);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Region faces = view & (rim | faces_of(scan, {axis == 0, axis == 1, axis == 2}));
    if (count_of(solid & faces) < least * count_of(faces)) return false;
  }
  return true;
}

/// The closing that is just wide enough for the pores, within the solid's hull.
Region bridged(const Voids& voids, const Region& hull, double detail) {
  Region whole = voids.closing(detail) & hull;
  for (int doubling = 1; doubling <= kEnvelope.most_doublings; ++doubling) {
    const Region wider = voids.closing(detail * (1 << doubling)) & hull;
    if (count_of(wider) <= (1 + kEnvelope.least_growth) * count_of(whole)) break;
    whole = wider;
  }
  const Region core =
      parts_where(eroded(whole, detail), {}, {}, [](const PartSums& part, std::int64_t largest) {
        return static_cast<double>(part.voxels) >
               kEnvelope.least_beside_largest * static_cast<double>(largest);
      });
  return dilated(core, 2 * detail) & whole;
}

}  // namespace

double detail_mm(const Region& region) {
  const Grid& grid = region.scan().grid;
  Vector3 sides{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::size_t size = grid.extent.axes()[axis];
    if (size > 1) sides[axis] = static_cast<double>(size) * grid.spacing()[axis];
  }
  std::ranges::sort(sides);
  const auto share =
      static_cast<float>(count_of(region) / static_cast<double>(grid.extent.voxels()));
  // A library's cube root may round otherwise on another machine.
  const double size_mm = share > 0 ? sides[1] * portable_exp2(portable_log2(share) / 3) : 0;
  return std::max(size_mm / kEnvelope.details_per_size, VoxelSteps(grid).unit_mm);
}

Region envelope_of(const Scan& scan, const Material& material) {
  Region solid = solid_of(scan, material);
  if (voxels_in(solid) == 0) return solid;
  const Voids voids(solid);
  const Region widest = hull_of(solid);
  if (is_cut_all_round(solid) && voids.are_as_narrow(inside_of(scan) - widest, widest - solid))
    return inside_of(scan);

  const Region closing = bridged(voids, widest, detail_mm(solid));
  const Region pores = closing - solid;
  const Region hull = hull_of(solid & closing);
  const Region dents = hull - closing;
  // Only the outer layer's pores are like cut ones: a patient's lungs do not make the skin porous.
  const bool is_convex = count_of(dents) < kEnvelope.most_dents_per_pore * count_of(pores) &&
                         voids.are_as_narrow(dents, pores - interior_of(closing));
  return is_convex ? hull : closing;
}

MemoryNeed memory_for_envelope(const JobShape& shape) {
  // The most that it holds at one time, with those of its caller.
  constexpr std::size_t kRegions = 14;
  return {.passing = kDistanceVoxelBytes + region_voxel_bytes(shape.grid.extent, kRegions)};
}

}  // namespace voxseg
