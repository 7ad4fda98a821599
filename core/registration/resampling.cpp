#include "core/registration/resampling.hpp"

#include <cmath>

#include "core/base/bounds.hpp"

namespace voxseg {
namespace {

/// It points into the transform.
IndexMap index_map(const Grid& from, const Grid& onto, const Transform& to_source) {
  const Affine before = to_source.before() * Affine::of(onto);
  const Affine to_indices = Affine::of(from).inverse();
  const std::optional<DisplacementField>& field = to_source.field();
  if (!field) return {to_indices * before};
  return {before, field->lattice, field->vectors, to_indices * to_source.after()};
}

std::array<Vector3, 8> corners_in(const Grid& own, const Grid& other) {
  std::array<Vector3, 8> corners = Bounds::of(own.extent).corners();
  std::ranges::transform(corners, corners.begin(), index_to_index(own, other));
  return corners;
}

}  // namespace

template <class T>
Volume<T> resample_labels(Queue& queue, std::span<const T> source, const Grid& from,
                          const Grid& onto, const Transform& to_source) {
  return resample_nearest(queue, source, from.extent, index_map(from, onto, to_source),
                          onto.extent);
}
template Volume<Label> resample_labels(Queue&, std::span<const Label>, const Grid&, const Grid&,
                                       const Transform&);
template Volume<std::uint16_t> resample_labels(Queue&, std::span<const std::uint16_t>, const Grid&,
                                               const Grid&, const Transform&);

Volume<float> resample_channel(Queue& queue, const Image& source, std::size_t channel,
                               const Grid& onto, const Transform& to_source) {
  // The other half of a GPU's memory is for the result's slabs.
  return resample_linear(queue, source, channel, index_map(source.grid, onto, to_source),
                         onto.extent, queue.allowed_bytes() / 2);
}

Affine index_to_index(const Grid& from, const Grid& to) {
  return Affine::of(to).inverse() * Affine::of(from);
}

bool is_cropped_from(const Grid& part, const Grid& whole) {
  // What the rounding of headers may leave, in voxels: of a corner, and of a step.
  constexpr double kRounding = 0.1;
  constexpr double kStepRounding = 0.01;
  const Affine map = index_to_index(part, whole);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Vector3 step = map.column(axis);
    if (std::abs(std::abs(step[0]) + std::abs(step[1]) + std::abs(step[2]) - 1) > kStepRounding ||
        std::abs(length(step) - 1) > kStepRounding)
      return false;
  }
  return std::ranges::all_of(corners_in(part, whole), [&](const Vector3& corner) {
    return Bounds::of(whole.extent).grown_by(0.5).holds(corner) &&
           std::ranges::all_of(corner,
                               [](double at) { return std::abs(at - std::rint(at)) <= kRounding; });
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

}  // namespace voxseg
