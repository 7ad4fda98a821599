#include "core/io/dicom/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/dicom/even_grid.hpp"
#include "core/io/dicom/tolerance.hpp"

namespace voxseg::io::dicom {
namespace {

Vector3 mean_step(const std::vector<Slice>& slices) {
  const Frame& first = slices.front().frame();
  if (slices.size() == 1) return first.thickness * normal_of(first.steps);
  return 1 / static_cast<double>(slices.size() - 1) *
         (slices.back().frame().position - first.position);
}

/// At equal steps from the first slice to the last.
Grid stacked_grid(const std::vector<Slice>& slices) {
  const File& file = *slices.front().file;
  const Frame& first = slices.front().frame();
  const Extent extent =
      checked_extent(static_cast<double>(file.columns), static_cast<double>(file.rows),
                     static_cast<double>(slices.size()));
  return checked_grid(
      {extent, {first.steps[0], first.steps[1], mean_step(slices)}, first.position});
}

/// Whether no slice is further from its place in that grid than rounding explains.
bool are_even(const std::vector<Slice>& slices) {
  const Frame& first = slices.front().frame();
  const Vector3 normal = normal_of(first.steps);
  const Vector3 step = mean_step(slices);
  const Tolerance tolerance(slices);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const Vector3 error =
        slices[i].frame().position - first.position - static_cast<double>(i) * step;
    if (std::abs(dot(normal, error)) > tolerance.along(dot(normal, step)) ||
        length(cross(normal, error)) > tolerance.across())
      return false;
  }
  return true;
}

/// The slices on either side of the first step that differs most from the usual one, and how it
/// does.
std::array<std::string, 2> describe_gap(const std::vector<Slice>& slices,
                                        const std::vector<Vector3>& steps) {
  std::vector<Vector3> sorted = steps;
  std::sort(sorted.begin(), sorted.end(), [](auto a, auto b) { return length(a) < length(b); });
  // Where the spacing changes for good, the place to name is that of the change.
  const bool starts_evenly = length(steps[1] - steps[0]) < 0.03 * length(steps[0]);
  const Vector3 usual = starts_evenly ? steps[0] : sorted[(sorted.size() - 1) / 2];
  std::size_t worst = 0;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (length(steps[i] - usual) > 1.05 * length(steps[worst] - usual)) worst = i;
  }
  const std::string pair = name_of(slices[worst]) + " and " + name_of(slices[worst + 1]);
  const Vector3 normal = normal_of(slices.front().frame().steps);
  const Vector3 excess = steps[worst] - usual;
  if (std::abs(dot(normal, excess)) < 0.1 * length(excess)) {
    return {pair, fmt::format(" are shifted sideways by {:.3g} mm", length(excess))};
  }
  return {pair, fmt::format(" are {:.4g} mm apart, and others {:.4g} mm", length(steps[worst]),
                            length(usual))};
}

/// What has become of uneven slices.
std::string describe_places(const Grid& grid, const UnevenSlices& uneven) {
  std::string text = fmt::format("the results have {} even slices of {:.4g} mm in place of its {}",
                                 grid.extent.z, length(grid.steps[2]), uneven.stacked.extent.z);
  std::set<std::size_t> used;
  std::size_t empty = 0;
  for (const auto& source : uneven.sources) {
    if (source) used.insert(source->slice);
    empty += source ? 0 : 1;
  }
  if (empty > 0) text += fmt::format("; the gaps get label 0 in {} of them", empty);
  if (const std::size_t unused = uneven.stacked.extent.z - used.size(); unused > 0)
    text += fmt::format("; they leave out {} that others all but cover", unused);
  return text;
}

}  // namespace

PlacedVolume place_slices(const std::vector<Slice>& rising, bool allow_uneven) {
  if (rising.size() < 3 || are_even(rising)) return {{stacked_grid(rising)}, rising};

  std::vector<Vector3> steps;
  for (std::size_t i = 1; i < rising.size(); ++i) {
    steps.push_back(rising[i].frame().position - rising[i - 1].frame().position);
  }
  const auto [pair, how] = describe_gap(rising, steps);
  if (!allow_uneven) {
    throw input_error("a slice is missing, or the slices are unevenly spaced",
                      "Restore any missing files, or go on regardless with --allow-uneven-slices")
        .followed_by(" " + pair + how + ".");
  }
  const Geometry geometry = even_grid_for(rising, stacked_grid(rising));
  return {geometry, rising,
          "two slices" + how + "; " + describe_places(geometry.grid, *geometry.uneven)};
}

}  // namespace voxseg::io::dicom
