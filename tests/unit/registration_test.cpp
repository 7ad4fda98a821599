// The registration's operations, on a small atlas of nested balls.
#include "core/ops/registration/registration.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "core/fit/head/alignment.hpp"
#include "core/fit/head/deformation.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr std::array kShells{Look::white, Look::cortex, Look::bone, Look::air};

/// Which shell holds a place. They are bumpy, so that no turn maps them onto themselves.
std::uint8_t shell_at(const Vector3& place) {
  const double bumps =
      7 * std::sin(place[0] / 9 + 1) * std::sin(place[1] / 11) * std::cos(place[2] / 8);
  return static_cast<std::uint8_t>(std::clamp((length(place) + bumps - 15) / 12, 0.0, 3.0));
}

Atlas nested_balls() {
  Atlas atlas{{89, 89, 89}, 1.5, {-66, -66, -66}, true};
  atlas.fill(1, [&](std::size_t x, std::size_t y, std::size_t z, float* weights) {
    const Vector3 indices{static_cast<double>(x), static_cast<double>(y), static_cast<double>(z)};
    weights[index_of(kShells[shell_at(atlas.grid().position(indices))])] = 1;
  });
  return halved(atlas);
}

/// The logarithm of a sample's likelihood, in doubles and from every cell.
double naive_evidence(const Atlas& atlas, const Vector3& place, const float* likelihoods) {
  double sum = 0.02;
  for (std::size_t cell = 0; cell < atlas.extent.voxels(); ++cell) {
    const Site site = site_of(cell, atlas.extent);
    const Vector3 away = atlas.grid().position({1.0 * site.x, 1.0 * site.y, 1.0 * site.z}) - place;
    double weight = 1;
    for (const double mm : away) weight *= std::max(1 - std::abs(mm) / atlas.spacing, 0.0);
    for (const Share share : atlas.cell(cell))
      sum += weight * share.weight / kFullShare * likelihoods[share.kind];
  }
  return std::log(sum);
}

/// Each has the bin of the shell that `to_atlas` takes it to.
ScatteredPoints points_under(const Affine& to_atlas, std::size_t count) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> mm(-52, 52);
  ScatteredPoints points{{}, {}, kShells.size()};
  while (points.places.size() < count) {
    const Vector3 place{mm(random), mm(random), mm(random)};
    points.places.push_back(Float3::of(place));
    points.bins.push_back(shell_at(to_atlas(place)));
  }
  return points;
}

TEST_CASE("a pose's score and gradient are those of a naive likelihood") {
  const Atlas atlas = nested_balls();
  const ScatteredPoints points = points_under({}, 45);
  std::vector<float> likelihoods(kShells.size() * kLooks);
  for (std::size_t i = 0; i < likelihoods.size(); ++i)
    likelihoods[i] = 0.1F + static_cast<float>(i * i % 7);
  const auto naive = [&](const Vector3& shift) {
    double sum = 0;
    for (std::size_t i = 0; i < points.places.size(); ++i) {
      const auto [x, y, z] = points.places[i];
      sum += naive_evidence(atlas, Vector3{x, y, z} + shift, &likelihoods[points.bins[i] * kLooks]);
    }
    return sum;
  };
  Queue queue;
  const Vector3 shift{2, -1, 3};
  const std::vector<std::int64_t> sums = score_poses(
      queue, {queue, atlas},
      {queue.share(std::span(points.places)), queue.share(std::span(points.bins)), kShells.size()},
      std::array{Pose::of(shifted_by(shift))}, likelihoods);
  const auto sum = [&](std::size_t i) { return static_cast<double>(sums[i]) / kTallyUnit; };
  CHECK(std::abs(sum(0) * std::numbers::ln2 - naive(shift)) < 0.01);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Vector3 step{};
    step[axis] = 1e-4;
    const double slope = (naive(shift + step) - naive(shift - step)) / 2e-4;
    CHECK(std::abs(sum(ScorePoses::kGradient + 4 * axis + 3) - slope) < 0.001);
  }
  const auto posteriors = std::accumulate(sums.begin() + ScorePoses::kHistograms, sums.end(), 0.0);
  CHECK(std::abs(posteriors / kTallyUnit - 45) < 0.01);
}

TEST_CASE("the affine registration finds a known map, and is not told what a shell looks like") {
  const Atlas atlas = nested_balls();
  const Affine truth{{{{1.06, 0.08, 0}, {-0.08, 1.05, 0.05}, {0, -0.05, 1.07}}}, {4, -3, 5}};
  Queue queue;
  Alignment found({}, kShells.size());
  align(queue, {queue, atlas}, points_under(truth, 20'000), {&found, 1}, 40);
  for (const Vector3& place : {Vector3{40, 0, 0}, Vector3{0, 40, 0}, Vector3{0, -20, -30}})
    CHECK(length(found.affine(place) - truth(place)) < atlas.spacing / 3);
}

TEST_CASE("the deformable registration undoes most of a known smooth shift") {
  const Atlas atlas = nested_balls();
  const auto shift_at = [](Float3 at) {
    return Vector3{3 * std::sin(at.y / 25), 3 * std::cos(at.z / 25), 3 * std::sin(at.x / 25)};
  };
  const Bounds bounds{{-60, -60, -60}, {60, 60, 60}};
  SampledLattice points{lattice_over(bounds, 4), {}, {}};
  const auto place_of = [&](std::uint32_t node) {
    return points.lattice.position(points.lattice.site_of(node));
  };
  std::vector<std::uint8_t> bins;
  for (std::uint32_t node = 0; node < points.lattice.nodes(); ++node) {
    const Float3 at = place_of(node);
    points.nodes.push_back(node);
    bins.push_back(shell_at(Vector3{at.x, at.y, at.z} + shift_at(at)));
  }
  Queue queue;
  Deformation deformation(queue, bounds, kShells.size());
  deformation.take_points(points);
  deformation.take_bins(bins);
  deformation.deform({queue, atlas}, 1, 2, 15);
  deformation.refine(12);
  deformation.deform({queue, atlas}, 1, 2, 15);

  const Shifts shifts = deformation.shifts();
  double before = 0;
  double after = 0;
  for (const std::uint32_t node : points.nodes) {
    if (bins[node] != 1 && bins[node] != 2) continue;
    const Float3 found = shifts.view().at(place_of(node));
    before += length(shift_at(place_of(node)));
    after += length(shift_at(place_of(node)) - Vector3{found.x, found.y, found.z});
  }
  // A shift along a border cannot be seen.
  CHECK(after < before / 2);
}

}  // namespace
}  // namespace voxseg::test
