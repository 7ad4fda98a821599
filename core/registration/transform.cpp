#include "core/registration/transform.hpp"

#include <cmath>

#include "core/base/bounds.hpp"
#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// Newton's method converges quadratically, so these many steps reach a float's precision.
constexpr int kNewtonSteps = 8;

Vector3 node_position(const Lattice3& lattice, std::size_t node) {
  return lattice.position(lattice.site_of(node)).as<Vector3>();
}

Vector3 displaced(const DisplacementField& field, const Vector3& y) {
  return y + field.view().at(Float3::of(y)).as<Vector3>();
}

/// The first-order expansion of y -> y + u(y).
Affine linearised(const DisplacementField& field, const Vector3& y) {
  const Corners corners = field.lattice.around(Float3::of(y));
  const auto fraction = corners.fraction.as<Vector3>();
  const auto slope = corners.slope.as<Vector3>();
  Affine expansion;
  for (unsigned corner = 0; corner < 8; ++corner) {
    const auto vector = field.vectors[corners.node(corner)].as<Vector3>();
    for (unsigned j = 0; j < 3; ++j) {
      // The derivative of the corner's trilinear weight along axis j.
      double derivative = (corner >> j & 1) != 0 ? slope[j] : -slope[j];
      for (const unsigned other : {(j + 1) % 3, (j + 2) % 3})
        derivative *= (corner >> other & 1) != 0 ? fraction[other] : 1 - fraction[other];
      for (std::size_t i = 0; i < 3; ++i) expansion.rows[i][j] += derivative * vector[i];
    }
  }
  expansion.translation = displaced(field, y) - expansion.linear(y);
  return expansion;
}

/// Samples the map y -> `moved(y)` as a displacement, on a lattice over the bounds.
template <class Map>
DisplacementField sampled(const Bounds& bounds, double spacing, const Map& moved) {
  Vector3 sizes = bounds.sides();
  for (double& size : sizes) size = std::ceil(size / spacing) + 1;
  const Lattice3 lattice = Lattice3::of(sizes, bounds.low, spacing);
  return {lattice, map_items(lattice.nodes(), [&](std::size_t node) {
            const Vector3 y = node_position(lattice, node);
            return Float3::of(moved(y) - y);
          })};
}

}  // namespace

DisplacementField DisplacementField::resampled(const Lattice3& onto) const {
  return {onto, map_items(onto.nodes(), [&](std::size_t node) {
            return view().at(onto.position(onto.site_of(node)));
          })};
}

Vector3 Transform::operator()(const Vector3& x) const {
  return field_ ? after_(displaced(*field_, before_(x))) : before_(x);
}

Affine Transform::linearised_at(const Vector3& x) const {
  return field_ ? after_ * linearised(*field_, before_(x)) * before_ : before_;
}

Transform Transform::inverse() const {
  if (!field_) return before_.inverse();
  const DisplacementField& field = *field_;
  Bounds image;
  for (std::size_t node = 0; node < field.vectors.size(); ++node)
    image.add(displaced(field, node_position(field.lattice, node)));
  const auto source_of = [&](const Vector3& target) {
    Vector3 y = target - (displaced(field, target) - target);
    for (int step = 0; step < kNewtonSteps; ++step) {
      const Affine expansion = linearised(field, y);
      if (!(expansion.determinant() > 0)) break;
      y = expansion.inverse()(target);
    }
    return y;
  };
  return {after_.inverse(), sampled(image, field.lattice.spacing / 2.0, source_of),
          before_.inverse()};
}

Transform operator*(const Transform& outer, const Transform& inner) {
  const std::optional<DisplacementField>& first = inner.field();
  const std::optional<DisplacementField>& second = outer.field();
  if (!first) {
    const Affine before = outer.before() * inner.before();
    return second ? Transform(before, *second, outer.after()) : Transform(before);
  }
  const Affine between = outer.before() * inner.after();
  if (!second) return {inner.before(), *first, between};
  const Lattice3 lattice = first->lattice;
  const Affine back = between.inverse();
  return {inner.before(),
          sampled({node_position(lattice, 0), node_position(lattice, lattice.nodes() - 1)},
                  std::min<double>(lattice.spacing, second->lattice.spacing / between.scale()),
                  [&](const Vector3& y) {
                    return back(displaced(*second, between(displaced(*first, y))));
                  }),
          outer.after() * between};
}

Affine rotation_of(const Affine& affine) {
  Affine rotation{(scaled_by(1 / affine.scale()) * affine).rows};
  for (int step = 0; step < kNewtonSteps; ++step) {
    const Affine inverse = rotation.inverse();
    for (std::size_t i = 0; i < 3; ++i)
      rotation.rows[i] = 0.5 * (rotation.rows[i] + inverse.column(i));
  }
  return rotation;
}

}  // namespace voxseg
