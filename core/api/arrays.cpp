#include "core/api/arrays.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/base/strided_copy.hpp"
#include "core/io/assumed_spacing.hpp"
#include "core/io/claims.hpp"
#include "core/recipes/ct/axial_axis.hpp"

namespace voxseg::api {
namespace {

static_assert(static_cast<int>(Element::float64) == static_cast<int>(io::VoxelType::float64));

using ArrayStrides = std::array<std::ptrdiff_t, 4>;

ArrayStrides dense_strides(const Extent& extent) {
  const auto whole = [](std::size_t count) { return static_cast<std::ptrdiff_t>(count); };
  return {1, whole(extent.x), whole(extent.x * extent.y), whole(extent.voxels())};
}

Extent extent_of(const Array& array) {
  const auto real = [&](std::size_t axis) { return static_cast<double>(array.shape[axis]); };
  if (array.data == nullptr || std::ranges::min(array.shape) == 0)
    throw input_error("it has no voxels", "Give a volume");
  return io::checked_extent(real(0), real(1), real(2));
}

ArrayStrides strides_of(const Array& array) {
  return array.strides.value_or(dense_strides(extent_of(array)));
}

/// The geometry and the warnings that a file with this header has.
io::Header parse_header(const std::string& bytes, const Extent& extent) {
  const io::MemoryFile file(bytes);
  io::Header parsed =
      (io::is_nifti(bytes) ? io::parse_nifti(file.path(), file.path()) : io::parse_mgh(file.path()))
          .header;
  parsed.geometry.grid.extent = extent;
  return {.format = "array", .geometry = parsed.geometry, .warnings = parsed.warnings};
}

io::Geometry geometry_by_affine(const Array& array, Expected expected) {
  io::Geometry geometry{.grid = grid_of(array), .knows_sides = array.affine && array.knows_sides};
  // Classes of intensity alone need no millimetres, so a plain call gets no warning.
  geometry.lacks_spacing.fill(expected != Expected::anything && !geometry.knows_sides &&
                              io::is_writers_default(geometry.grid));
  return geometry;
}

io::Geometry geometry_on(const io::Geometry& first, const Extent& extent) {
  if (first.grid.extent == extent) return first;
  if (first.uneven && first.uneven->stacked.extent == extent) return {first.uneven->stacked};
  throw input_error(fmt::format("it has {} voxels, and the first input has {}", to_string(extent),
                                to_string(first.grid.extent)),
                    "Give arrays of one shape, or images that say where they lie");
}

/// Turns the grid of a CT without a place, so that its axial axis runs up.
void stand_upright(io::Header& header, const Array& array, std::size_t volume) {
  const ArrayStrides strides = strides_of(array);
  const auto value_at = [&](const std::array<std::size_t, 3>& indices) {
    std::ptrdiff_t at = static_cast<std::ptrdiff_t>(volume) * strides[3];
    for (std::size_t axis = 0; axis < 3; ++axis)
      at += static_cast<std::ptrdiff_t>(indices[axis]) * strides[axis];
    return io::with_type(header.type, [&]<class Number>(Number) {
      return array.slope * static_cast<double>(static_cast<const Number*>(array.data)[at]) +
             array.intercept;
    });
  };
  Grid& grid = header.geometry.grid;
  const auto [axial, warning] = find_axial_axis(grid.extent, grid.spacing(), value_at);
  if (!warning.empty()) header.warnings.push_back(warning);
  if (axial == 2) return;
  for (Vector3& step : grid.steps) {
    std::swap(step[0], step[axial]);
    std::ranges::reverse(step);
  }
}

}  // namespace

Grid grid_of(const Array& array) {
  if (!array.affine) return {extent_of(array)};
  const auto column = [&rows = *array.affine](std::size_t i) {
    return Vector3{rows[0][i], rows[1][i], rows[2][i]};
  };
  return io::checked_grid({extent_of(array), {column(0), column(1), column(2)}, column(3)});
}

bool is_dense(const Array& array) {
  const ArrayStrides dense = dense_strides(extent_of(array));
  const ArrayStrides strides = strides_of(array);
  return std::ranges::all_of(std::array<std::size_t, 3>{0, 1, 2}, [&](std::size_t axis) {
    return array.shape[axis] == 1 || strides[axis] == dense[axis];
  });
}

io::StoredVoxels voxels_of(const Array& array, Range volumes) {
  const auto type = static_cast<io::VoxelType>(array.element);
  const Extent extent = extent_of(array);
  const ArrayStrides strides = strides_of(array);
  const bool is_copied = !is_dense(array);
  io::require_memory(
      extent, is_copied ? static_cast<double>(extent.voxels() * volumes.size() * size_of(type)) : 0,
      2);
  io::StoredVoxels stored;
  for (std::size_t volume = volumes.begin; volume < volumes.end; ++volume) {
    const char* bytes = static_cast<const char*>(array.data) +
                        static_cast<std::ptrdiff_t>(volume * size_of(type)) * strides[3];
    if (is_copied) {
      char* copy = stored.storage.emplace_back(extent.voxels() * size_of(type)).data();
      copy_strided(std::exchange(bytes, copy), size_of(type), {strides[0], strides[1], strides[2]},
                   extent, copy);
    }
    stored.channels.push_back({{bytes, extent.voxels(), 1, {type, array.slope, array.intercept}}});
  }
  return stored;
}

io::Input open_array(const Array& array, Expected expected, const io::Selection& selection,
                     const io::Geometry* first) {
  if (!std::isnormal(array.slope) || !std::isfinite(array.intercept))
    throw input_error("its slope is 0, or it or the intercept is no number", "Correct them");
  const Extent extent = extent_of(array);
  const bool is_bare = !array.affine && array.nifti_header.empty();
  const bool lies_on_first = is_bare && first != nullptr;
  io::Header header{"array", {}};
  if (!array.nifti_header.empty()) {
    header = parse_header(array.nifti_header, extent);
  } else {
    header.geometry =
        lies_on_first ? geometry_on(*first, extent) : geometry_by_affine(array, expected);
  }
  header.type = static_cast<io::VoxelType>(array.element);
  header.volumes = io::checked_count(static_cast<double>(array.shape[3]), "volumes");
  const Range volumes = io::choose_volumes(header.volumes, selection);
  if (!lies_on_first) {
    selection.spacing ? io::set_spacing(header, *selection.spacing)
                      : io::warn_of_assumed_spacing(header);
    if (is_bare && expected == Expected::ct) stand_upright(header, array, volumes.begin);
  }
  return {.header = header,
          .channels = volumes.size(),
          .read = [&array, volumes](auto& /*warnings*/) { return voxels_of(array, volumes); }};
}

}  // namespace voxseg::api
