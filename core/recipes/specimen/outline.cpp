#include "core/recipes/specimen/outline.hpp"

#include "core/base/error.hpp"
#include "core/model/optimal_partition.hpp"
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/hounsfield.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms of cores and foams. Lengths are in units of the closing radius.
struct OutlineParameters {
  /// Values above this quantile count as it, so that metal does not pass for the specimen.
  double brightest_quantile = 0.995;
  /// The middle of three classes is the specimen's if it lies so many of the background's sds above
  /// that, and has this proportion of the brightest's voxels. Otherwise it is half of the
  /// background, or mixed voxels.
  double least_contrast_sds = 4;
  double least_middle_weight = 0.25;
  /// A scan is tested for Hounsfield units if this quantile lies below this value.
  double air_quantile = 0.02;
  double highest_air = -300;

  /// The closing radius is the side of a cube of the specimen's volume over this. A holder's wall
  /// is thinner than two of them.
  double radii_per_side = 40;
  /// A component beside the largest is kept if this proportion of it survives an erosion by 1.
  double least_thick = 0.2;
  /// After the closing, one is kept if it has one in so many of the largest's voxels.
  std::int64_t least_one_in = 20;
  /// A wider closing that adds so many per cent to the volume shows a foam.
  std::int64_t foam_percent = 4;
  /// Otherwise it fills only the dents that are smaller than these, at the grid's faces and
  /// elsewhere, and only if the pores within are so many times their volume.
  double largest_cut_dent = 2;
  double largest_dent = 5;
  std::int64_t least_pores_per_dent = 4;
};
constexpr OutlineParameters kOutline;

/// The value half-way from the background to the darkest large class.
double border_in(const std::vector<double>& values) {
  const double brightest = quantile_of(values, kOutline.brightest_quantile);
  std::vector<ValueCount> counts;
  for (const double value : values) {
    const auto own = static_cast<float>(std::min(value, brightest) - values.front());
    if (counts.empty() || counts.back().value != own) counts.push_back({own, 0});
    ++counts.back().count;
  }
  if (counts.size() < 2) return values.back();
  std::vector<Statistics> runs = optimal_partition(counts, std::min<std::size_t>(counts.size(), 3));
  const bool is_tissue = runs[1].mean - runs[0].mean > kOutline.least_contrast_sds * runs[0].sd &&
                         runs[1].weight > kOutline.least_middle_weight * runs.back().weight;
  if (!is_tissue) runs = optimal_partition(counts, 2);
  return values.front() + (runs[0].mean + runs[1].mean) / 2;
}

/// The side of a cube, or of a square, with so many voxels.
double side_mm(const Grid& grid, std::int64_t voxels) {
  auto size = static_cast<double>(voxels);
  int axes = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent.axes()[axis] == 1) continue;
    size *= grid.spacing()[axis];
    ++axes;
  }
  // A library's cube root may round otherwise on another machine.
  return axes == 3 ? portable_exp2(portable_log2(static_cast<float>(size)) / 3)
                   : (axes == 2 ? std::sqrt(size) : size);
}

/// The morphological closing by `mm`, with the holes in the slices across each axis filled.
Region closed_and_filled(const Region& solid, double mm) {
  const std::array<std::size_t, 3> sizes = solid.scan().grid.extent.axes();
  Region whole = dilated(solid, mm);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (sizes[(axis + 1) % 3] > 1 && sizes[(axis + 2) % 3] > 1) whole = filled(whole, {6, axis});
  }
  return eroded(whole, mm);
}

/// Pores that open to the surface are the specimen's, so ever wider closings bridge them.
Region with_open_pores(const Region& solid, double mm) {
  const Scan& scan = solid.scan();
  Region whole = closed_and_filled(solid, mm);
  for (const double width : {2 * mm, 4 * mm}) {
    const Region wider = closed_and_filled(solid, width);
    if (voxels_in(wider) >= voxels_in(whole) * (100 + kOutline.foam_percent) / 100) {
      whole = wider;
      continue;
    }
    const Region dents = parts_where(
        wider - whole, {}, {faces_of(scan, {true, true, true})},
        [&](const PartSums& part, std::int64_t) {
          return side_mm(scan.grid, part.voxels) <
                 (part.marked[0] > 0 ? kOutline.largest_cut_dent : kOutline.largest_dent) * mm;
        });
    if (kOutline.least_pores_per_dent * voxels_in(dents) >= voxels_in(whole - solid)) break;
    whole = whole | dents;
  }
  return whole;
}

}  // namespace

Region find_outline(const Scan& scan) {
  const std::vector<double> values = sorted_values(scan);
  if (values.empty()) return inside_of(scan);
  if (quantile_of(values, kOutline.air_quantile) < kOutline.highest_air &&
      !why_not_hounsfield(values))
    return find_body(CtScan(scan)).whole;

  const Region bright = at_least(scan, scan.calibrations[0].sample(border_in(values)));
  const double mm = std::max(side_mm(scan.grid, voxels_in(bright)) / kOutline.radii_per_side,
                             std::ranges::min(scan.grid.spacing()));
  const Region solid =
      parts_where(bright, {}, {eroded(bright, mm)}, [](const PartSums& part, std::int64_t largest) {
        return part.voxels == largest || part.share(0) > kOutline.least_thick;
      });
  const Region whole = with_open_pores(solid, mm);
  const Region core =
      parts_where(eroded(whole, mm), {}, {}, [](const PartSums& part, std::int64_t largest) {
        return part.voxels > largest / kOutline.least_one_in;
      });
  return dilated(core, 2 * mm) & whole;
}

Scan within_outline(const Scan& scan, const Region& outline) {
  if (voxels_in(outline) == 0)
    throw input_error("no body stands out in it", "Give a mask of your own, or --mask none");
  return masked(scan, outline);
}

Scan within_mask(Job& job, const Scan& scan) {
  if (job.options.mask != Mask::body) return within_mask_file(job, scan);
  Scan body = within_outline(scan, find_outline(scan));
  job.stages.end("body");
  return body;
}

MemoryNeed memory_for_outline(const JobShape& shape, const SegmentOptions& options) {
  // A CT's body takes more than any other outline.
  return options.mask == Mask::body ? memory_for_anatomy(shape) : MemoryNeed{};
}

}  // namespace voxseg
