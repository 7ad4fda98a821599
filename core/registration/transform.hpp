// Spatial transforms: x -> B(y + u(y)) for y = A(x), where A and B are affine and the displacement
// u is trilinear between the nodes of a lattice. Without u, a transform is affine, or rigid.
#pragma once

#include <optional>
#include <vector>

#include "core/base/affine.hpp"
#include "core/math/lattice3.hpp"

namespace voxseg {

/// A displacement on the host. Beyond its lattice it has the nearest vector on that.
struct DisplacementField {
  Lattice3 lattice;
  std::vector<Float3> vectors;

  [[nodiscard]] Displacement view() const { return {lattice, vectors.data()}; }
};

class Transform {
 public:
  /// The identity.
  Transform() = default;
  Transform(const Affine& affine) : before_(affine) {}
  Transform(const Affine& before, DisplacementField field, const Affine& after = {})
      : before_(before), field_(std::move(field)), after_(after) {}

  /// A, which without a field is the whole transform.
  [[nodiscard]] const Affine& before() const { return before_; }
  [[nodiscard]] const std::optional<DisplacementField>& field() const { return field_; }
  [[nodiscard]] const Affine& after() const { return after_; }

  Vector3 operator()(const Vector3& x) const;

 private:
  Affine before_;
  std::optional<DisplacementField> field_;
  Affine after_;
};

/// The composition that applies `inner` first.
Transform operator*(const Affine& outer, const Transform& inner);

/// The rotation R of the polar decomposition A = S R, by Newton's iteration (Higham 1986).
Affine rotation_of(const Affine& affine);

}  // namespace voxseg
