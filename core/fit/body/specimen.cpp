#include "core/fit/body/specimen.hpp"

#include "core/fit/body/anatomy.hpp"
#include "core/fit/body/hounsfield.hpp"
#include "core/fit/optimal_partition.hpp"
#include "core/fit/quantile.hpp"

namespace voxseg {
namespace {

/// Half-way from the background to the darkest large class.
double border_in(const std::vector<double>& values) {
  // Metal must not pass for the specimen.
  const double brightest = quantile_of(values, 0.995);
  std::vector<ValueCount> counts;
  for (const double value : values) {
    const auto own = static_cast<float>(std::min(value, brightest) - values.front());
    if (counts.empty() || counts.back().value != own) counts.push_back({own, 0});
    ++counts.back().count;
  }
  if (counts.size() < 2) return values.back();
  std::vector<Run> runs = optimal_partition(counts, std::min<std::size_t>(counts.size(), 3));
  // Otherwise it is half of the background, or mixed voxels.
  const bool is_tissue =
      runs[1].mean - runs[0].mean > 4 * runs[0].sd && runs[1].weight > 0.25 * runs.back().weight;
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

/// Closed by `mm`, and filled across each axis.
Region wrapped(const Region& solid, double mm) {
  const std::array<std::size_t, 3> sizes = solid.scan().grid.extent.axes();
  Region whole = dilated(solid, mm);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (sizes[(axis + 1) % 3] > 1 && sizes[(axis + 2) % 3] > 1) whole = filled(whole, {6, axis});
  }
  return eroded(whole, mm);
}

/// Pores that open to the surface are the specimen's, so ever wider ones are bridged. In a foam
/// that adds much. Otherwise only small dents count, and only if there are far more pores within.
Region with_open_pores(const Region& solid, double mm) {
  const Scan& scan = solid.scan();
  Region whole = wrapped(solid, mm);
  for (const double width : {2 * mm, 4 * mm}) {
    const Region wider = wrapped(solid, width);
    if (voxels_in(wider) >= voxels_in(whole) * 104 / 100) {
      whole = wider;
      continue;
    }
    const Region dents =
        parts_where(wider - whole, {}, {faces_of(scan, {true, true, true})},
                    [&](const PartSums& part, std::int64_t) {
                      return side_mm(scan.grid, part.voxels) < (part.marked[0] > 0 ? 2 : 5) * mm;
                    });
    if (4 * voxels_in(dents) >= voxels_in(whole - solid)) break;
    whole = whole | dents;
  }
  return whole;
}

}  // namespace

Region find_specimen(const Scan& scan) {
  const std::vector<double> values = drawn_values(scan);
  if (values.empty()) return inside_of(scan);
  if (quantile_of(values, 0.02) < -300 && !why_not_hounsfield(values))
    return find_body(CtScan(scan)).whole;

  const Region bright = at_least(scan, scan.calibrations[0].sample(border_in(values)));
  // A holder's wall is thinner than twice this.
  const double mm =
      std::max(side_mm(scan.grid, voxels_in(bright)) / 40, std::ranges::min(scan.grid.spacing()));
  const Region solid =
      parts_where(bright, {}, {eroded(bright, mm)}, [](const PartSums& part, std::int64_t largest) {
        return part.voxels == largest || part.share(0) > 0.2;
      });
  const Region whole = with_open_pores(solid, mm);
  const Region core = parts_where(
      eroded(whole, mm), {}, {},
      [](const PartSums& part, std::int64_t largest) { return part.voxels > largest / 20; });
  return dilated(core, 2 * mm) & whole;
}

std::optional<Region> above_ripples(const Scan& scan) {
  const std::vector<double> values = drawn_values(scan);
  if (values.empty()) return std::nullopt;
  const auto from = [&](double least) {
    return std::vector(std::ranges::lower_bound(values, least), values.end());
  };
  // Below any metal and vessels.
  const double top = quantile_of(values, 0.96);
  // Values far below 0 are no magnitudes.
  if (top <= 0 || quantile_of(values, 0.01) < -0.2 * top) return std::nullopt;
  const double bright = quantile_of(from(0.1 * top), 0.8);
  if (from(0.02 * bright).size() > values.size() * 97 / 100) return std::nullopt;
  // A spline overshoots an edge by about a tenth.
  return filled(at_least(scan, scan.calibrations[0].sample(0.1 * bright)));
}

}  // namespace voxseg
