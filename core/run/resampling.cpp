#include "core/run/resampling.hpp"

#include <cmath>
#include <optional>

#include "core/io/claims.hpp"

namespace voxseg::run {
namespace {

Affine index_to_index(const Grid& from, const Grid& to) {
  return Affine::of(to).inverse() * Affine::of(from);
}

std::array<Vector3, 8> corners_in(const Grid& own, const Grid& other) {
  std::array<Vector3, 8> corners{};
  for (std::size_t corner = 0; corner < corners.size(); ++corner) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      corners[corner][axis] =
          static_cast<double>((corner >> axis & 1) * (own.extent.axes()[axis] - 1));
    corners[corner] = index_to_index(own, other)(corners[corner]);
  }
  return corners;
}

std::optional<std::size_t> nearest_voxel(const Extent& extent, const Vector3& place) {
  std::size_t index = 0;
  for (std::size_t axis = 3; axis-- > 0;) {
    const double nearest = std::floor(place[axis] + 0.5);
    if (!(nearest >= 0 && nearest < static_cast<double>(extent.axes()[axis]))) return std::nullopt;
    index = index * extent.axes()[axis] + static_cast<std::size_t>(nearest);
  }
  return index;
}

/// Calls `visit` with each voxel of `onto`, and its place among those of `from`.
template <class Visit>
void for_places(const Grid& from, const Grid& onto, const Visit& visit) {
  const Affine place_of = index_to_index(onto, from);
  const Vector3 step = place_of.column(0);
  const Extent extent = onto.extent;
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece, extent.x), [&](Range rows) {
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const std::size_t z = row / extent.y;
      const Vector3 start =
          place_of({0, static_cast<double>(row % extent.y), static_cast<double>(z)});
      for (std::size_t x = 0; x < extent.x; ++x)
        visit(row * extent.x + x, start + static_cast<double>(x) * step);
    }
  });
}

/// Of the eight around it that have data.
template <class Samples>
double interpolate(const Image& image, const Samples& samples, const Vector3& place) {
  double sum = 0;
  double total = 0;
  for (std::size_t corner = 0; corner < 8; ++corner) {
    Vector3 at{};
    double weight = 1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      at[axis] = std::floor(place[axis]) + static_cast<double>(corner >> axis & 1);
      weight *= 1 - std::abs(at[axis] - place[axis]);
    }
    const auto index = nearest_voxel(image.grid.extent, at);
    // Rounding must not mix a voxel on the same lattice with its neighbours.
    if (weight < 1e-4 || !index || image.labels[*index] == kOutside) continue;
    sum += weight * samples[*index];
    total += weight;
  }
  return sum / total;
}

}  // namespace

bool is_cropped_from(const Grid& part, const Grid& whole) {
  constexpr double kRounding = 0.1;
  const Affine map = index_to_index(part, whole);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector3 step = map.column(axis);
    if (std::abs(std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]) - 1) > 0.01 ||
        std::abs(length(step) - 1) > 0.01)
      return false;
  }
  return std::ranges::all_of(corners_in(part, whole), [&](const Vector3& corner) {
    return nearest_voxel(whole.extent, corner) && std::ranges::all_of(corner, [](double at) {
             return std::abs(at - std::rint(at)) <= kRounding;
           });
  });
}

bool may_overlap(const Grid& a, const Grid& b) {
  const std::array<Vector3, 8> corners = corners_in(a, b);
  const Vector3 reach = index_to_index(a, b).scale() * Vector3{1, 1, 1};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(corners, {}, [&](const Vector3& at) { return at[axis]; });
    if (high[axis] < -reach[axis] ||
        low[axis] > static_cast<double>(b.extent.axes()[axis]) + reach[axis])
      return false;
  }
  return true;
}

template <class Value>
Buffer<Value> resample_nearest(const Buffer<Value>& values, const Grid& from, const Grid& onto) {
  Buffer<Value> resampled(onto.extent.voxels());
  for_places(from, onto, [&](std::size_t voxel, const Vector3& place) {
    const auto index = nearest_voxel(from.extent, place);
    resampled[voxel] = index ? values[*index] : 0;
  });
  return resampled;
}
template Buffer<Label> resample_nearest(const Buffer<Label>&, const Grid&, const Grid&);
template Buffer<std::uint16_t> resample_nearest(const Buffer<std::uint16_t>&, const Grid&,
                                                const Grid&);

io::StoredVoxels resample_linear(const io::StoredVoxels& stored, const Grid& from,
                                 const Grid& onto) {
  const std::size_t voxels = onto.extent.voxels();
  io::require_memory(onto.extent, 0, stored.channels.size() * sizeof(float));
  io::StoredVoxels resampled;
  for (const io::Channel& channel : stored.channels) {
    const Image image = io::to_image(channel, from, io::Zeros::keep).image;
    const Calibration calibration = image.calibrations.front();
    char* bytes = resampled.storage.emplace_back(voxels * sizeof(float)).data();
    image.with_channel(0, [&, into = reinterpret_cast<float*>(bytes)](auto samples) {
      for_places(from, onto, [&](std::size_t voxel, const Vector3& place) {
        const auto index = nearest_voxel(from.extent, place);
        into[voxel] = index && image.labels[*index] != kOutside
                          ? static_cast<float>(interpolate(image, samples, place))
                          : NAN;
      });
    });
    resampled.channels.push_back(
        {{bytes, voxels, 1, {io::VoxelType::float32, calibration.scale, calibration.offset}}});
  }
  return resampled;
}

}  // namespace voxseg::run
