// The registration, on a small atlas of nested balls.
#include "core/ops/registration/registration.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "core/atlas/atlas.hpp"
#include "core/ops/affine_steps/affine_steps.hpp"
#include "core/ops/node_voxels/node_voxels.hpp"
#include "core/registration/affine_registration.hpp"
#include "core/registration/atlas_likelihood.hpp"
#include "core/registration/deformable_registration.hpp"
#include "core/registration/moments.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr std::size_t kShells = 4;
constexpr std::array<HistogramPrior, kShells> kOwnGroups{{{0}, {1}, {2}, {3}}};

/// Which shell holds a position. They are bumpy, so that no rotation maps them onto themselves.
std::uint8_t shell_at(const Vector3& at) {
  const double bumps = 7 * std::sin(at[0] / 9 + 1) * std::sin(at[1] / 11) * std::cos(at[2] / 8);
  return static_cast<std::uint8_t>(std::clamp((length(at) + bumps - 15) / 12, 0.0, 3.0));
}

ProbabilityMap nested_balls() {
  Atlas atlas{{}, {{89, 89, 89}, 1.5, {-66, -66, -66}, kShells}, {}};
  LabelTable& table = atlas.description.table;
  table.intensity_classes.resize(kShells);
  for (std::size_t k = 0; k < kShells; ++k) table.labels.push_back({0, "", k});
  atlas.fill(1, [&](Site site, float* weights) {
    weights[shell_at(atlas.map.lattice().position(site).as<Vector3>())] = 1;
  });
  return halved(atlas.map);
}

/// The logarithm of a sample's likelihood, in doubles and from every cell.
double naive_evidence(const ProbabilityMap& map, const Vector3& at, const float* likelihoods) {
  double sum = 0.02;
  for (std::size_t cell = 0; cell < map.extent.voxels(); ++cell) {
    const Site site = site_of(cell, map.extent);
    const Vector3 away = map.grid().position({1.0 * site.x, 1.0 * site.y, 1.0 * site.z}) - at;
    double weight = 1;
    for (const double mm : away) weight *= std::max(1 - std::abs(mm) / map.spacing, 0.0);
    for (const CellEntry entry : map.cell(cell))
      sum += weight * entry.weight / kCellWeight * likelihoods[entry.intensity_class];
  }
  return std::log(sum);
}

/// Each has the bin of the shell that `to_atlas` takes it to.
ScatteredSamples samples_under(const Affine& to_atlas, std::size_t count) {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> mm(-52, 52);
  ScatteredSamples samples{{}, {}, kShells};
  while (samples.positions.size() < count) {
    const Vector3 at{mm(random), mm(random), mm(random)};
    samples.positions.push_back(Float3::of(at));
    samples.bins.push_back(shell_at(to_atlas(at)));
  }
  return samples;
}

TEST_CASE("an affine map's score and gradient are those of a naive likelihood") {
  const ProbabilityMap map = nested_balls();
  const ScatteredSamples samples = samples_under({}, 45);
  std::vector<float> likelihoods(kShells * kShells);
  for (std::size_t i = 0; i < likelihoods.size(); ++i)
    likelihoods[i] = 0.1F + static_cast<float>(i * i % 7);
  const auto naive = [&](const Vector3& translation) {
    double sum = 0;
    for (std::size_t i = 0; i < samples.positions.size(); ++i) {
      sum += naive_evidence(map, samples.positions[i].as<Vector3>() + translation,
                            &likelihoods[samples.bins[i] * kShells]);
    }
    return sum;
  };
  Queue queue;
  const Points<Float3> points(queue, samples.positions);
  std::ranges::copy(samples.bins, points.bins.data());
  const Vector3 translation{2, -1, 3};
  std::vector<AffineState> states{{{{{1, 0, 0, 2}, {0, 1, 0, -1}, {0, 0, 1, 3}}}, false}};
  const std::vector<std::int64_t> sums =
      step_affines(queue, {queue, map}, points, likelihoods,
                   {std::vector<std::uint8_t>{0, 1, 2, 3}, {1, 1}, 1, 1}, states);
  const auto sum = [&](std::size_t i) { return static_cast<double>(sums[i]) / kTallyUnit; };
  CHECK(std::abs(sum(0) * std::numbers::ln2 - naive(translation)) < 0.01);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    Vector3 step{};
    step[axis] = 1e-4;
    const double slope = (naive(translation + step) - naive(translation - step)) / 2e-4;
    CHECK(std::abs(sum(ScoreAffines::kGradient + 4 * axis + 3) - slope) < 0.001);
  }
  const auto posteriors =
      std::accumulate(sums.begin() + ScoreAffines::kHistograms, sums.end(), 0.0);
  CHECK(std::abs(posteriors / kTallyUnit - 45) < 0.01);
}

TEST_CASE("the affine registration finds a known map, and is not told the shells' intensities") {
  const ProbabilityMap map = nested_balls();
  const Affine truth{{{{1.06, 0.08, 0}, {-0.08, 1.05, 0.05}, {0, -0.05, 1.07}}}, {4, -3, 5}};
  Queue queue;
  const DeviceMap atlas(queue, map);
  const ScatteredSamples samples = samples_under(truth, 20'000);
  HistogramClasses histograms(kShells, kOwnGroups);
  Affine found;
  register_affines(queue, atlas, samples, {&found, 1}, {&histograms, 1},
                   {{.size_sd = 0.1, .strain_sd = 0.06}, map.spacing, 40});
  for (const Vector3& at : {Vector3{40, 0, 0}, Vector3{0, 40, 0}, Vector3{0, -20, -30}})
    CHECK(length(found(at) - truth(at)) < map.spacing / 3);
}

TEST_CASE("the deformable registration undoes most of a known smooth displacement") {
  const ProbabilityMap map = nested_balls();
  const auto displacement_at = [](const Vector3& at) {
    return 3 * Vector3{std::sin(at[1] / 25), std::cos(at[2] / 25), std::sin(at[0] / 25)};
  };
  const LatticeBox box{{{-60, -60, -60}, {60, 60, 60}}, 24};
  const Lattice3 lattice = box.lattice(4);
  const auto position_of = [&](std::uint32_t node) {
    return lattice.node_position(node).as<Vector3>();
  };
  std::vector<std::uint32_t> nodes(lattice.nodes());
  std::iota(nodes.begin(), nodes.end(), 0);
  Queue queue;
  const DeviceMap atlas(queue, map);
  HistogramClasses histograms(kShells, kOwnGroups);
  LatticeLikelihood metric(queue, lattice, queue.share<std::uint32_t>(nodes), histograms);
  std::uint8_t* bins = metric.bins().data();
  for (const std::uint32_t node : nodes)
    bins[node] = shell_at(position_of(node) + displacement_at(position_of(node)));
  DeformableRegistration registration(queue, box, 2);
  registration.iterate(metric.against(atlas), 15);
  registration.refine(12);
  registration.iterate(metric, 15);

  const Transform found({}, registration.field());
  double before = 0;
  double after = 0;
  for (const std::uint32_t node : nodes) {
    if (bins[node] != 1 && bins[node] != 2) continue;
    const Vector3 at = position_of(node);
    before += length(displacement_at(at));
    after += length(at + displacement_at(at) - found(at));
  }
  // A displacement along a border cannot be seen.
  CHECK(after < before / 2);
}

TEST_CASE("steps that are queued together are those that the host's histograms give one by one") {
  const ProbabilityMap map = nested_balls();
  const ScatteredSamples samples = samples_under(translated_by({3, -2, 1}), 2000);
  constexpr std::array<HistogramPrior, kShells> kTwoGroups{{{1}, {1}, {2}, {2}}};
  Queue queue;
  const auto histograms_after = [&](int calls, int steps) {
    HistogramClasses histograms(kShells, kTwoGroups);
    Affine found;
    // Steps of no length leave only the histograms to change.
    for (int call = 0; call < calls; ++call)
      register_affines(queue, {queue, map}, samples, {&found, 1}, {&histograms, 1},
                       {{1, 1}, 0, steps});
    return histograms.likelihoods(1);
  };
  CHECK(histograms_after(1, 4) == histograms_after(4, 1));
  CHECK(histograms_after(1, 4) != histograms_after(1, 3));
}

TEST_CASE("the nodes that a scan covers get its nearest voxels") {
  const Extent extent{31, 17, 23};
  const Lattice3 lattice = Lattice3::of(std::array{21, 19, 13}, Vector3{-9, -7, -5}, 2.5);
  const Affine to_lattice{{{{1.13, 0.21, 0}, {-0.19, 0.93, 0.11}, {0, -0.07, 1.31}}},
                          {0.337, 1.113, -2.071}};
  const Bounds valid{{2, 0, 0}, {30, 16, 19}};
  std::vector<std::uint8_t> marks(lattice.nodes());
  for (std::size_t node = 0; node < marks.size(); ++node) marks[node] = node % 7 > 1 ? 1 : 0;
  std::vector<std::uint32_t> nodes;
  VoxelList voxels;
  for (std::uint32_t node = 0; node < lattice.nodes(); ++node) {
    Vector3 at = to_lattice.inverse()(lattice.node_position(node).as<Vector3>());
    for (double& index : at) index = std::floor(index + 0.5);
    if (marks[node] == 0 || !valid.holds(at)) continue;
    nodes.push_back(node);
    voxels.push_back(static_cast<std::uint64_t>(at[0] + 31 * (at[1] + 17 * at[2])));
  }
  Queue queue;
  const LatticeVoxels found = voxels_at_nodes(queue, nodes_in_scan(lattice, to_lattice, valid),
                                              extent, {lattice, marks.data()});
  CHECK(nodes.size() > 300);
  CHECK(queue.read(found.nodes) == nodes);
  CHECK(queue.read(found.voxels) == voxels);
}

TEST_CASE("moments find the affine map between two label maps") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::uniform_real_distribution within(-1.0, 1.0);
  const auto vector = [&] { return Vector3{within(random), within(random), within(random)}; };
  // It turns by any angle, and does not mirror.
  Affine map{{vector(), vector(), vector()}, 100 * vector()};
  if (map.determinant() < 0) map.rows[0] = -1 * map.rows[0];
  std::vector<LabelledPoint> points;
  std::vector<LabelledPoint> moved;
  for (int i = 0; i < 500; ++i) {
    const Vector3 at = 50 * vector();
    const auto label =
        static_cast<std::uint16_t>((at[0] > 9) + 2 * (at[1] > 20) + 4 * (at[2] > -5));
    points.push_back({at, label});
    moved.push_back({map(at), label});
  }
  const Affine found = match_moments(moments_of(points), moments_of(moved));
  for (const auto& [at, label] : std::span(points).first(8))
    CHECK(length(found(at) - map(at)) < 1e-6);
}

}  // namespace
}  // namespace voxseg::test
