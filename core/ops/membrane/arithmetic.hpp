// A Gauss-Newton step of a displacement under the membrane energy. The equations are in
// core/registration/deformable_registration.hpp.
//
// A node takes the terms of the points around it, weighted by its linear B-spline. That is a
// product of one for each axis, so the sums are taken across the rows first, and then along them.
// The Hessian is lumped: a node gets all that its points contribute, as if its neighbours moved
// with it.
#pragma once

#include "core/math/lattice3.hpp"
#include "core/ops/arithmetic.hpp"

namespace voxseg {

/// The data's terms in the equation of one node's vector: H u = b, for a symmetric H.
struct NodeEquation {
  static constexpr unsigned kTerms = 9;

  Float3 diagonal;
  /// The entries yz, xz and xy.
  Float3 off_diagonal;
  Float3 right_hand_side;
};

/// The points that a node's B-spline reaches along one axis, which has `stride` points to a node.
struct SplineSupport {
  VOXSEG_HOST_DEVICE SplineSupport(std::int32_t node, std::int32_t stride, std::int32_t points)
      : centre(node * stride),
        begin(node > 0 ? centre + 1 - stride : 0),
        end(centre + stride < points ? centre + stride : points),
        slope(1 / static_cast<float>(stride)) {}

  [[nodiscard]] VOXSEG_HOST_DEVICE float weight(std::int32_t point) const {
    return 1 - slope * fabsf(static_cast<float>(point - centre));
  }

  std::int32_t centre;
  std::int32_t begin;
  std::int32_t end;
  float slope;
};

/// The sums across the rows. An item is a point along x, at a node along y and z.
struct SumAcrossRows : OverItems {
  static constexpr const char* kName = "summing a metric's gradients";

  Lattice3 nodes;
  /// It has the nodes' origin, and `stride` points to a node along each axis.
  Lattice3 points;
  std::int32_t stride;
  const Float3* gradients;
  /// Null, or for a sum of squares: each point's residual, whose Jacobian its gradient then is.
  const float* residuals;
  /// For each of a NodeEquation's terms in turn, one for each item.
  float* sums;

  [[nodiscard]] Cost cost() const { return {300 + 600.0 * stride * stride, 0}; }

  /// Calls `visit(first point, weight)` for each row of points that reaches a row of nodes.
  template <class Visit>
  VOXSEG_HOST_DEVICE void for_rows_around(std::int32_t row, const Visit& visit) const {
    const SplineSupport along_y(row % nodes.size.y, stride, points.size.y);
    const SplineSupport along_z(row / nodes.size.y, stride, points.size.z);
    for (std::int32_t z = along_z.begin; z < along_z.end; ++z) {
      for (std::int32_t y = along_y.begin; y < along_y.end; ++y)
        visit(points.node({0, y, z}), along_z.weight(z) * along_y.weight(y));
    }
  }

  /// Term i is at `into[i * step]`.
  VOXSEG_HOST_DEVICE static void add(Float3 g, float residual, float weight, float* into,
                                     std::uint64_t step) {
    const Float3 own = weight * g;
    const Point<NodeEquation::kTerms> left{
        {own.x, own.y, own.z, own.y, own.x, own.x, own.x, own.y, own.z}};
    const Point<NodeEquation::kTerms> right{
        {g.x, g.y, g.z, g.z, g.z, g.y, residual, residual, residual}};
    VOXSEG_UNROLL
    for (unsigned i = 0; i < NodeEquation::kTerms; ++i)
      into[i * step] = fmaf(left.at[i], right.at[i], into[i * step]);
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const auto own = static_cast<std::int32_t>(item);
    const std::int32_t x = own % points.size.x;
    Point<NodeEquation::kTerms> terms{};
    for_rows_around(own / points.size.x, [&](std::uint32_t first, float weight) {
      add(gradients[first + x], residuals != nullptr ? residuals[first + x] : 1, weight, terms.at,
          1);
    });
    VOXSEG_UNROLL
    for (unsigned i = 0; i < NodeEquation::kTerms; ++i) sums[i * items + item] = terms.at[i];
  }
};

void on_cpu(const SumAcrossRows& op, const Slab& slab);

/// The sums along the rows. An item is a node.
struct AssembleEquations : OverItems {
  static constexpr const char* kName = "assembling the displacement's equations";

  SumAcrossRows across;
  const Float3* vectors;
  /// Levenberg's damping, which is added to the Hessian's diagonal.
  float damping;
  NodeEquation* equations;

  [[nodiscard]] Cost cost() const { return {500 + 400.0 * across.stride, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const auto node = static_cast<std::int32_t>(item);
    const std::int32_t width = across.points.size.x;
    const SplineSupport along(node % across.nodes.size.x, across.stride, width);
    const std::int32_t first = node / across.nodes.size.x * width;
    Point<NodeEquation::kTerms> sum{};
    for (std::int32_t x = along.begin; x < along.end; ++x) {
      VOXSEG_UNROLL
      for (unsigned i = 0; i < NodeEquation::kTerms; ++i)
        sum.at[i] = fmaf(along.weight(x), across.sums[i * across.items + first + x], sum.at[i]);
    }
    // The unknown is the new vector and not the step, so b is the gradient plus H times the old.
    const Float3 d{sum.at[0] + damping, sum.at[1] + damping, sum.at[2] + damping};
    const Float3 a{sum.at[3], sum.at[4], sum.at[5]};
    const FloatAffine times_hessian{
        {d.x, a.z, a.y}, {a.z, d.y, a.x}, {a.y, a.x, d.z}, {sum.at[6], sum.at[7], sum.at[8]}};
    equations[item] = {d, a, times_hessian(vectors[item])};
  }
};

/// Interpolates a displacement at the nodes of another lattice. An item is one of those.
struct ResampleDisplacement : OverItems {
  static constexpr const char* kName = "refining the displacement";

  Displacement from;
  Lattice3 lattice;
  Float3* vectors;

  [[nodiscard]] static Cost cost() { return {1000, 0}; }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    vectors[item] = from.at(lattice.node_position(item));
  }
};

/// Half a red-black Gauss-Seidel sweep. The membrane energy couples each node to its six
/// neighbours. An item is a pair of nodes along x, of which it updates one.
struct RelaxNodes : OverItems {
  static constexpr const char* kName = "solving for the displacement";

  Lattice3 lattice;
  const NodeEquation* equations;
  float coupling;
  /// 0 or 1: the parity of the nodes to update.
  std::int32_t parity;
  Float3* vectors;

  [[nodiscard]] static Cost cost() { return {1000, 0}; }
  VOXSEG_HOST_DEVICE static std::int32_t pairs_in_row(const Lattice3& own) {
    return (own.size.x + 1) / 2;
  }

  [[nodiscard]] VOXSEG_HOST_DEVICE Site first_in_row(std::int32_t row) const {
    const Site start{0, row % lattice.size.y, row / lattice.size.y};
    return {(start.y + start.z + parity) % 2, start.y, start.z};
  }

  VOXSEG_HOST_DEVICE void operator()(const Patch& /*patch*/, std::uint64_t item) const {
    const std::int32_t pairs = pairs_in_row(lattice);
    const auto own = static_cast<std::int32_t>(item);
    const Site node = first_in_row(own / pairs) + Site{2 * (own % pairs), 0, 0};
    if (node.x < lattice.size.x) relax(node);
  }

  VOXSEG_HOST_DEVICE void relax(Site node) const {
    const NodeEquation own = equations[lattice.node(node)];
    Float3 d = own.diagonal;
    Float3 b = own.right_hand_side;
    VOXSEG_UNROLL
    for (int i = 0; i < kFaces; ++i) {
      const Site other = node + face_offset(i);
      if (!lattice.holds(other)) continue;
      d = d + Float3{coupling, coupling, coupling};
      b = b + coupling * vectors[lattice.node(other)];
    }
    const Float3 a = own.off_diagonal;
    const FloatAffine matrix{{d.x, a.z, a.y}, {a.z, d.y, a.x}, {a.y, a.x, d.z}, {}};
    vectors[lattice.node(node)] = matrix.solve(b);
  }
};

void on_cpu(const RelaxNodes& op, const Slab& slab);

}  // namespace voxseg
