#include "core/registration/transform.hpp"

namespace voxseg {
namespace {

/// Newton's method converges quadratically, so these many steps reach a float's precision.
constexpr int kNewtonSteps = 8;

}  // namespace

Vector3 Transform::operator()(const Vector3& x) const {
  const Vector3 y = before_(x);
  return field_ ? after_(y + field_->view().at(Float3::of(y)).as<Vector3>()) : y;
}

Transform operator*(const Affine& outer, const Transform& inner) {
  if (!inner.field()) return outer * inner.before();
  return {inner.before(), *inner.field(), outer * inner.after()};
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
