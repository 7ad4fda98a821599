// Transforms against finite differences and against their own definitions, on seeded fields.
#include "core/registration/transform.hpp"

#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

class Draw {
 public:
  explicit Draw(unsigned seed) : random_(seed) {}

  double within(double most) { return std::uniform_real_distribution(-most, most)(random_); }
  Vector3 vector(double most) { return {within(most), within(most), within(most)}; }

  Affine affine() {
    Affine affine = translated_by(vector(4));
    for (Vector3& row : affine.rows) row = row + vector(0.12);
    return affine;
  }

  /// Its waves are too long to fold it.
  Transform warp(double spacing) {
    const auto count = static_cast<std::size_t>(144 / spacing) + 1;
    DisplacementField field{
        Lattice3::of(Extent{count, count, count}.axes(), Vector3{-72, -72, -72}, spacing), {}};
    const Vector3 phase = vector(3);
    for (std::size_t node = 0; node < field.lattice.nodes(); ++node) {
      const Float3 at = field.lattice.node_position(node);
      field.vectors.push_back(
          Float3::of(3 * Vector3{std::sin(at.y / 20 + phase[0]), std::sin(at.z / 20 + phase[1]),
                                 std::sin(at.x / 20 + phase[2])}));
    }
    const Affine before = affine();
    return {before, std::move(field), affine()};
  }

 private:
  std::mt19937 random_;
};

constexpr int kPoints = 200;
constexpr double kExact = 1e-4;

TEST_CASE("a composition is one transform after the other") {
  Draw draw(GENERATE(1, 2));
  const Affine outer = draw.affine();
  const Transform inner = GENERATE(false, true) ? draw.warp(8) : Transform(draw.affine());
  const Transform both = outer * inner;
  double worst = 0;
  for (int i = 0; i < kPoints; ++i) {
    const Vector3 x = draw.vector(35);
    worst = std::max(worst, length(both(x) - outer(inner(x))));
  }
  CHECK(worst < kExact);
}

TEST_CASE("the Jacobian is that of finite differences") {
  Draw draw(GENERATE(5, 6));
  const DisplacementField field = draw.warp(8).field().value();
  const Transform transform({}, field);
  constexpr double kStep = 0.05;
  for (int i = 0; i < kPoints; ++i) {
    // The derivative jumps at a cell's faces, so the point lies well within one.
    Vector3 x = draw.vector(3);
    for (double& coordinate : x) coordinate += 8 * std::round(draw.within(5)) + 4;
    const FloatAffine tangent = field.view().linearised_at(Float3::of(x));
    CHECK(length(tangent.translation.as<Vector3>() - transform(x)) < kExact);
    for (const Vector3& axis : Affine().rows) {
      const Vector3 slope =
          0.5 / kStep * (transform(x + kStep * axis) - transform(x - kStep * axis));
      CHECK(length(tangent.linear(Float3::of(axis)).as<Vector3>() - slope) < 1e-3);
      CHECK(length(tangent.solve(Float3::of(slope)).as<Vector3>() - axis) < 2e-3);
    }
  }
}

TEST_CASE("the polar decomposition finds the rotation behind a stretch") {
  const double angle = GENERATE(0.2, 1.5, 3.0);
  const Affine rotation{
      {{{std::cos(angle), -std::sin(angle), 0}, {std::sin(angle), std::cos(angle), 0}, {0, 0, 1}}}};
  const Affine stretch{{{{13, 2, -1}, {2, 9, 1}, {-1, 1, 11}}}, {5, 6, 7}};
  const Affine found = rotation_of(stretch * rotation);
  for (std::size_t i = 0; i < 3; ++i) CHECK(length(found.rows[i] - rotation.rows[i]) < 1e-9);
}

}  // namespace
}  // namespace voxseg::test
