#include "core/api/arrays.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/io/claims.hpp"

namespace voxseg::api {
namespace {

static_assert(static_cast<int>(Element::float64) == static_cast<int>(io::VoxelType::float64));

using Strides = std::array<std::ptrdiff_t, 4>;

Strides dense_strides(const Extent& extent) {
  const auto whole = [](std::size_t count) { return static_cast<std::ptrdiff_t>(count); };
  return {1, whole(extent.x), whole(extent.x * extent.y), whole(extent.voxels())};
}

io::Geometry geometry_of(const Array& array, const io::Geometry* first) {
  const auto real = [&](std::size_t axis) { return static_cast<double>(array.shape[axis]); };
  if (array.data == nullptr || std::ranges::min(array.shape) == 0)
    throw input_error("it has no voxels", "Give a volume");
  const Extent extent = io::checked_extent(real(0), real(1), real(2));
  if (!array.nifti_header.empty()) {
    const io::MemoryFile file(array.nifti_header);
    io::Geometry geometry = io::parse_nifti(file.path(), file.path()).header.geometry;
    geometry.grid.extent = extent;
    return geometry;
  }
  if (const auto& rows = array.affine) {
    const auto column = [&](std::size_t i) {
      return Vector3{(*rows)[0][i], (*rows)[1][i], (*rows)[2][i]};
    };
    return {io::checked_grid({extent, {column(0), column(1), column(2)}, column(3)})};
  }
  if (first == nullptr) return {.grid = {extent}, .knows_sides = false};
  if (first->grid.extent == extent) return *first;
  if (first->uneven && first->uneven->stacked.extent == extent) return {first->uneven->stacked};
  throw input_error(fmt::format("it has {} voxels, and the first input has {}", to_string(extent),
                                to_string(first->grid.extent)),
                    "Give arrays of one shape, or images that say where they lie");
}

/// In cubes, as only these stay in the cache on both sides where rows lie across each other.
template <class Number>
void gather(const Number* from, const Strides& strides, const Extent& extent, Number* into) {
  constexpr std::size_t kSide = 32;
  const std::size_t bands = divide_up(extent.y, kSide);
  for_pieces(bands * divide_up(extent.z, kSide), 1, [&](Range piece) {
    const std::size_t top = piece.begin % bands * kSide;
    const std::size_t front = piece.begin / bands * kSide;
    for (std::size_t left = 0; left < extent.x; left += kSide) {
      for (std::size_t y = top; y < std::min(top + kSide, extent.y); ++y) {
        for (std::size_t z = front; z < std::min(front + kSide, extent.z); ++z) {
          const Number* row = from + static_cast<std::ptrdiff_t>(y) * strides[1] +
                              static_cast<std::ptrdiff_t>(z) * strides[2];
          Number* own = into + (z * extent.y + y) * extent.x;
          const std::ptrdiff_t step = strides[0];
          for (std::size_t x = left, end = std::min(left + kSide, extent.x); x < end; ++x)
            own[x] = row[static_cast<std::ptrdiff_t>(x) * step];
        }
      }
    }
  });
}

io::StoredVoxels voxels_of(const Array& array, const Extent& extent, Range volumes) {
  const auto type = static_cast<io::VoxelType>(array.element);
  const Strides strides = array.strides.value_or(dense_strides(extent));
  bool is_dense = true;
  for (std::size_t axis = 0; axis < 3; ++axis)
    is_dense &= array.shape[axis] == 1 || strides[axis] == dense_strides(extent)[axis];
  io::require_memory(
      extent, is_dense ? 0 : static_cast<double>(extent.voxels() * volumes.size() * size_of(type)),
      2);
  io::StoredVoxels stored;
  for (std::size_t volume = volumes.begin; volume < volumes.end; ++volume) {
    io::with_type(type, [&]<class Number>(Number) {
      const Number* numbers =
          static_cast<const Number*>(array.data) + static_cast<std::ptrdiff_t>(volume) * strides[3];
      if (!is_dense) {
        auto* copy = reinterpret_cast<Number*>(
            stored.storage.emplace_back(extent.voxels() * sizeof(Number)).data());
        gather(std::exchange(numbers, copy), strides, extent, copy);
      }
      stored.channels.push_back({{reinterpret_cast<const char*>(numbers),
                                  extent.voxels(),
                                  1,
                                  {type, array.slope, array.intercept}}});
    });
  }
  return stored;
}

}  // namespace

io::Input open_array(const Array& array, const io::Selection& selection,
                     const io::Geometry* first) {
  if (!std::isnormal(array.slope) || !std::isfinite(array.intercept))
    throw input_error("its slope is 0, or it or the intercept is no number", "Correct them");
  io::Input input{{"array", geometry_of(array, first), static_cast<io::VoxelType>(array.element),
                   io::checked_count(static_cast<double>(array.shape[3]), "volumes")}};
  const Range volumes = io::choose_volumes(array.shape[3], selection);
  input.channels = volumes.size();
  input.read = [&array, volumes, extent = input.header.geometry.grid.extent](auto& /*warnings*/) {
    return voxels_of(array, extent, volumes);
  };
  if (selection.spacing && (first == nullptr || array.affine || !array.nifti_header.empty()))
    io::set_spacing(input.header, *selection.spacing);
  return input;
}

}  // namespace voxseg::api
