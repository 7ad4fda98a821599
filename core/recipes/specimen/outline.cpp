#include "core/recipes/specimen/outline.hpp"

#include <numbers>

#include "core/base/error.hpp"
#include "core/model/optimal_partition.hpp"
#include "core/ops/hull/hull.hpp"
#include "core/recipes/ct/anatomy.hpp"
#include "core/recipes/ct/hounsfield.hpp"
#include "core/recipes/specimen/envelope.hpp"
#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Chosen on the phantoms of tests/cli/test_specimens.py, and on the CTs of docs/accuracy.md.
struct OutlineParameters {
  /// Values above this quantile count as it, so that metal does not pass for the specimen.
  double brightest_quantile = 0.995;
  /// The middle of three classes is a material if it lies so many of the background's sds above
  /// that, and has this proportion of the brightest's voxels. Otherwise it is half of the
  /// background, or mixed voxels.
  double least_contrast_sds = 4;
  double least_middle_weight = 0.25;

  /// A scan is tested for Hounsfield units if this quantile is more air than tissue.
  double air_quantile = 0.02;
  /// Fat and soft tissue lie within so many HU of water.
  int tissue_hu = 200;
  /// At least this proportion of a patient is such tissue, and lies so many of the body's details
  /// (see `detail_mm`) away from any gas. Slices through real lungs have 0.12 and more.
  double least_deep_tissue = 0.08;
  double depth_details = 2;

  /// A reconstruction circle that the grid's sides cut has at least this `roundness`. A square has
  /// 2 / pi, and a ball at most 2 / 3.
  double least_view_roundness = 0.7;
  /// A tube or a vial has this. A head is an ellipse, and has less.
  double least_vessel_roundness = 0.9;
  /// What lies in one fills this proportion of its own convex hull, which a skeleton does not.
  double least_solidity = 0.85;
  /// It has at least this proportion of the vessel's volume, which a limb's bone has not, and at
  /// most this of the vessel's surface.
  double least_of_vessel = 0.2;
  double most_contact = 0.25;
};
constexpr OutlineParameters kOutline;

struct Outline {
  Region region;
  /// It may include a sleeve or a bath.
  bool is_in_doubt = false;
};

/// The one or two large classes above the background, from the darker.
std::vector<Material> materials_in(const std::vector<double>& values) {
  const double brightest = quantile_of(values, kOutline.brightest_quantile);
  std::vector<ValueCount> counts;
  for (const double value : values) {
    const auto own = static_cast<float>(std::min(value, brightest) - values.front());
    if (counts.empty() || counts.back().value != own) counts.push_back({own, 0});
    ++counts.back().count;
  }
  if (counts.size() < 2) return {{values.back(), values.back()}};
  std::vector<Statistics> runs = optimal_partition(counts, std::min<std::size_t>(counts.size(), 3));
  const bool has_middle = runs[1].mean - runs[0].mean > kOutline.least_contrast_sds * runs[0].sd &&
                          runs[1].weight > kOutline.least_middle_weight * runs.back().weight;
  if (!has_middle) runs = optimal_partition(counts, 2);
  std::vector<Material> materials;
  for (std::size_t k = 1; k < runs.size(); ++k) {
    materials.push_back(
        {values.front() + (runs[k - 1].mean + runs[k].mean) / 2, values.front() + runs[k].mean});
  }
  return materials;
}

double proportion_of(const Region& part, const Region& whole) {
  return static_cast<double>(voxels_in(part)) /
         static_cast<double>(std::max<std::int64_t>(voxels_in(whole), 1));
}

/// The proportion that the region has of a circular cylinder which is as wide, and runs through the
/// grid along one of its axes.
double roundness(const Region& region) {
  const Grid& grid = region.scan().grid;
  const std::array<std::size_t, 3> sizes = grid.extent.axes();
  const double mm3 = static_cast<double>(voxels_in(region)) * grid.voxel_volume_mm3();
  double most = 0;
  for (std::size_t axis = 0; axis < 3 && mm3 > 0; ++axis) {
    if (sizes[(axis + 1) % 3] == 1 || sizes[(axis + 2) % 3] == 1) continue;
    const double width = ConvexHull(region, axis).widest_mm();
    const double height = static_cast<double>(sizes[axis]) * grid.spacing()[axis];
    most = std::max(most, mm3 / (std::numbers::pi / 4 * width * width * height));
  }
  return most;
}

/// The scan without the constant that fills the corners around a reconstruction circle.
Scan field_of_view(const Scan& scan) {
  const Scan first = scan.channel(0);
  const std::vector<float> corners = samples_at(first, {0, scan.grid.extent.voxels() - 1});
  const float fill = corners.front();
  if (fill != corners.back()) return scan;
  const auto filled_as = [&]<class T>(T value) {
    return select(scan, Volume<T>(first.samples), value, value);
  };
  const Region rest =
      inside_of(scan) -
      (scan.has_floats() ? filled_as(fill) : filled_as(static_cast<std::uint16_t>(fill)));
  if (roundness(rest) < kOutline.least_view_roundness) return scan;
  return masked(scan, ConvexHull(rest).voxels());
}

/// A foam or a rock can be in Hounsfield units too, but has no bulk of soft tissue.
bool is_patient(const Scan& scan, const std::vector<double>& values) {
  if (quantile_of(values, kOutline.air_quantile) > kHalfAir || why_not_hounsfield(values))
    return false;
  const CtScan ct(scan);
  const Region dense = ct.above(kDensestLung);
  const Region deep = eroded(dense, kOutline.depth_details * detail_mm(ConvexHull(dense).voxels()));
  return proportion_of(deep & ct.between(-kOutline.tissue_hu, kOutline.tissue_hu), dense) >
         kOutline.least_deep_tissue;
}

/// The inner one is compact, and a layer of the outer one surrounds it.
bool lies_within(const Region& inner, const Region& outer) {
  const Region surface = outer & with_neighbours(~outer);
  return voxels_in(surface) > 0 &&
         proportion_of(inner & surface, surface) < kOutline.most_contact &&
         proportion_of(inner, ConvexHull(inner).voxels()) > kOutline.least_solidity;
}

Outline find_outline(const Scan& scan) {
  const Scan view = field_of_view(scan);
  const std::vector<double> values = sorted_values(view);
  if (values.empty()) return {inside_of(scan)};
  const std::vector<Material> materials = materials_in(values);
  const bool has_patient = is_patient(view, values);
  const Region outer =
      has_patient ? find_outline_of_patient(CtScan(view)) : envelope_of(view, materials.front());
  if (materials.size() == 1) return {outer};

  // The darker material is the specimen's own, unless it is a sleeve or a bath around the brighter.
  const bool is_vessel = roundness(outer) > kOutline.least_vessel_roundness;
  if (has_patient && !is_vessel) return {outer};
  const Region inner = envelope_of(view, materials.back()) & outer;
  if (!lies_within(inner, outer)) return {outer};
  const bool is_large = proportion_of(inner, outer) > kOutline.least_of_vessel;
  if (is_vessel && is_large) return {inner};
  return {outer, is_vessel || is_large};
}

}  // namespace

Scan within_outline(const Scan& scan, const Region& outline) {
  if (voxels_in(outline) == 0)
    throw input_error("no body stands out in it", "Give a mask of your own, or --mask none");
  return masked(scan, outline);
}

Scan within_mask(Job& job, const Scan& scan) {
  if (job.options.mask != Mask::body) return within_mask_file(job, scan);
  const Outline outline = find_outline(scan);
  if (outline.is_in_doubt) {
    job.result.warnings.emplace_back(
        "the mask includes a fainter layer around a brighter body. If that is a sleeve or a bath, "
        "it may be counted as pores: crop it away, or give a mask of your own");
  }
  Scan body = within_outline(scan, outline.region);
  job.stages.end("body");
  return body;
}

Scan within_mask_of_patient(Job& job, const Scan& scan) {
  if (job.options.mask != Mask::body) return within_mask_file(job, scan);
  Scan body = within_outline(scan, find_outline_of_patient(CtScan(scan)));
  job.stages.end("body");
  return body;
}

MemoryNeed memory_for_outline(const JobShape& shape, const SegmentOptions& options) {
  if (options.mask != Mask::body) return {};
  MemoryNeed need = memory_for_anatomy(shape) + memory_for_envelope(shape);
  // The field of view has labels of its own.
  need.passing += sizeof(Label);
  return need;
}

}  // namespace voxseg
