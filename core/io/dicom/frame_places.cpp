#include "core/io/dicom/frame_places.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/affine.hpp"
#include "core/base/error.hpp"
#include "core/io/claims.hpp"
#include "core/io/dicom/stacks.hpp"

namespace voxseg::io::dicom {
namespace {

using Plane = SegmentationFile::Plane;

/// In voxels. Positions with one decimal stay within it; a half-voxel shift does not.
constexpr double kFrameRounding = 0.25;
/// In millimetres: two writers' decimals for one position.
constexpr double kSamePosition = 0.015;

/// The frames' distinct positions, rising along the normal.
struct Levels {
  explicit Levels(const SegmentationFile& file) : normal(normal_of(file.frames.front().steps)) {
    std::vector<Vector3> all;
    all.reserve(file.frames.size());
    for (const Plane& frame : file.frames) all.push_back(frame.position);
    std::ranges::sort(all, {}, [&](const Vector3& at) { return dot(normal, at); });
    first = last = all.front();
    const double same = std::min(kSamePosition, 0.02 * length(file.frames.front().steps[0]));
    for (const Vector3& at : all) {
      if (dot(normal, at - last) <= same) continue;
      gaps.push_back(dot(normal, at - last));
      last = at;
    }
  }

  Vector3 normal;
  Vector3 first{};
  Vector3 last{};
  std::vector<double> gaps;
};

Vector3 rounded(const Vector3& index) {
  return {std::rint(index[0]), std::rint(index[1]), std::rint(index[2])};
}

/// Nothing unless each pixel is a voxel of the grid, whose axes may be swapped or reversed.
std::optional<std::vector<FramePlace>> places_on(const SegmentationFile& file, const Grid& grid) {
  const Affine to_index = Affine::of(grid).inverse();
  const auto offset_of = [&](const Vector3& index) {
    const auto whole = [&](std::size_t axis) { return std::llrint(index[axis]); };
    return (whole(2) * grid.extent.y + whole(1)) * grid.extent.x + whole(0);
  };
  std::vector<FramePlace> places;
  for (const Plane& frame : file.frames) {
    const std::array exact{to_index(frame.position), to_index.linear(frame.steps[0]),
                           to_index.linear(frame.steps[1])};
    const std::array whole{rounded(exact[0]), rounded(exact[1]), rounded(exact[2])};
    if (length(cross(whole[1], whole[2])) != 1 || length(whole[1]) * length(whole[2]) != 1)
      return std::nullopt;
    for (const std::size_t corner : {0, 1, 2, 3}) {
      const auto corner_of = [&](const std::array<Vector3, 3>& plane) {
        return plane[0] + static_cast<double>(corner % 2 == 0 ? 0 : file.columns - 1) * plane[1] +
               static_cast<double>(corner < 2 ? 0 : file.rows - 1) * plane[2];
      };
      const Vector3 voxel = corner_of(whole);
      const Vector3 error = corner_of(exact) - voxel;
      for (std::size_t axis = 0; axis < 3; ++axis) {
        const bool is_voxel = std::abs(error[axis]) <= kFrameRounding && voxel[axis] >= 0 &&
                              voxel[axis] < static_cast<double>(grid.extent.axes()[axis]);
        if (!is_voxel) return std::nullopt;
      }
    }
    places.push_back({offset_of(whole[0]), offset_of(whole[1]), offset_of(whole[2])});
  }
  return places;
}

/// With each frame moved from its slice of the series to where the stack has that slice.
std::optional<SegmentationFile> on_stack(SegmentationFile file, const SourceSeries& source,
                                         const Grid& stack) {
  for (Plane& frame : file.frames) {
    const auto distance = [&](const SourceSeries::Slice& slice) {
      return length(slice.position - frame.position);
    };
    const auto nearest = std::ranges::min_element(source.slices, {}, distance);
    if (distance(*nearest) > kSamePosition) return std::nullopt;
    frame.position = stack.position({0, 0, static_cast<double>(nearest - source.slices.begin())});
  }
  return file;
}

double stated_step(const SegmentationFile& file) {
  return file.spacing > 0 ? file.spacing : file.frames.front().thickness;
}

/// Thick slices may lie at every second thin one, which does not make those between them empty.
bool is_coarser(const SegmentationFile& file, const Grid& grid) {
  const Levels levels(file);
  double step = 0;
  for (const Vector3& each : grid.steps) step = std::max(step, std::abs(dot(levels.normal, each)));
  if (levels.gaps.empty()) return grid.extent.z > 1 && file.spacing > 1.5 * step;
  return std::min(std::ranges::min(levels.gaps), stated_step(file)) > 1.5 * step;
}

bool has_one_thickness(const SegmentationFile& file) {
  const auto [least, most] = std::ranges::minmax(file.frames, {}, &Plane::thickness);
  return most.thickness <= (1 + kFrameRounding) * least.thickness;
}

}  // namespace

std::optional<Grid> grid_around(const SegmentationFile& file) {
  if (!has_one_thickness(file)) return std::nullopt;
  const Levels levels(file);
  const Plane& first = file.frames.front();
  const double least = levels.gaps.empty() ? 1 : std::ranges::min(levels.gaps);
  // A gap that is far over the stated step is one of empty frames.
  const double stated = stated_step(file);
  for (const double step : {stated, stated == 0 || least < 2 * stated ? least : 0}) {
    const bool divides =
        step > 0 && std::ranges::all_of(levels.gaps, [&](double gap) {
          return gap > step / 2 && std::abs(std::remainder(gap / step, 1)) <= kFrameRounding;
        });
    if (!divides) continue;
    double steps = 0;
    for (const double gap : levels.gaps) steps += std::rint(gap / step);
    const Grid grid =
        checked_grid({checked_extent(static_cast<double>(file.columns),
                                     static_cast<double>(file.rows), steps + 1),
                      {first.steps[0], first.steps[1],
                       steps > 0 ? 1 / steps * (levels.last - levels.first) : step * levels.normal},
                      levels.first});
    if (places_on(file, grid)) return grid;
  }
  return std::nullopt;
}

PlacedFrames place_frames(const SegmentationFile& file, const std::optional<Geometry>& image) {
  if (image && image->source && (image->uneven || !is_coarser(file, image->grid))) {
    const Grid& stack = image->uneven ? image->uneven->stacked : image->grid;
    const auto moved = on_stack(file, *image->source, stack);
    if (auto places = moved ? places_on(*moved, stack) : std::nullopt)
      return {{stack}, std::move(*places)};
  }
  if (image && image->is_placed && has_one_thickness(file) && !is_coarser(file, image->grid)) {
    if (auto places = places_on(file, image->grid)) return {{image->grid}, std::move(*places)};
  }
  const std::optional<Grid> own = grid_around(file);
  if (auto places = own ? places_on(file, *own) : std::nullopt) return {{*own}, std::move(*places)};
  throw input_error("its frames lie on no even grid, and not on the slices of a DICOM input",
                    "Use it as a mask or as initial labels of the series that it was made from");
}

}  // namespace voxseg::io::dicom
