#include "tests/parity/warps.hpp"

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "core/atlas/label_fusion.hpp"
#include "core/ops/sample/sample.hpp"
#include "core/ops/warp/warp.hpp"
#include "core/registration/demons.hpp"
#include "core/registration/transform.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Its sides are 96, 72 and 72 mm, about 0.
Lattice3 warp_box(double spacing) {
  return Lattice3::of(Vector3{9, 7, 7}, Vector3{-48, -36, -36}, 12).with_spacing(spacing);
}

/// It is oblique, its voxels are no cubes, and its rows are no multiple of a GPU's cell.
Grid warp_grid() {
  return {{77, 61, 41}, {{{-1.2, 0.1, 0}, {0.1, 1.2, 0}, {0, 0, 1.7}}}, {42, -40, -34}};
}

Vector3 centre_of(const Grid& grid, std::size_t voxel) {
  return grid.position(Float3::at(site_of(voxel, grid.extent)).as<Vector3>());
}

Vector3 place_of(const Lattice3& lattice, std::size_t node) {
  return lattice.node_position(node).as<Vector3>();
}

/// Up to 4 mm, and 0 on the box's faces.
Vector3 known_warp(const Vector3& at) {
  const double window =
      std::cos(at[0] * M_PI / 96) * std::cos(at[1] * M_PI / 72) * std::cos(at[2] * M_PI / 72);
  return 4 * window * Vector3{std::sin(at[1] / 14), std::cos(at[2] / 17), std::sin(at[0] / 15)};
}

DisplacementField known_field() {
  const Lattice3 lattice = warp_box(3);
  return {lattice, map_items(lattice.nodes(), [&](std::size_t node) {
            const Site site = lattice.site_of(node);
            const bool is_inner =
                lattice.holds(site + Site{1, 1, 1}) && lattice.holds(site + Site{-1, -1, -1});
            return is_inner ? Float3::of(known_warp(place_of(lattice, node))) : Float3{};
          })};
}

DeviceDisplacement on_device(Queue& queue, const DisplacementField& field) {
  DeviceDisplacement held{field.lattice, queue.make_table<Float3>(field.vectors.size())};
  queue.write(held.vectors, std::span(field.vectors));
  return held;
}

Vector3 moved_by(const DisplacementField& field, const Vector3& at) {
  return at + field.view().at(Float3::of(at)).as<Vector3>();
}

/// By central differences, at random points.
double least_jacobian(const DisplacementField& field) {
  constexpr double kStep = 0.02;
  std::mt19937 random(1);
  std::uniform_real_distribution within(-20.0, 20.0);
  double least = HUGE_VAL;
  for (int i = 0; i < 20'000; ++i) {
    const Vector3 at{within(random), within(random), within(random)};
    Affine jacobian = scaled_by(kStep);
    for (Vector3& row : jacobian.rows)
      row = 0.5 / kStep * (moved_by(field, at + row) - moved_by(field, at - row));
    least = std::min(least, jacobian.determinant());
  }
  return least;
}

/// With `in_slabs`, a GPU has room for the tables and a third of the volumes.
std::unique_ptr<Queue> open_for(Device& device, const Demand& demand, bool in_slabs) {
  const std::size_t volume_bytes = demand.held_bytes() - demand.table_bytes;
  return device.open(demand, in_slabs ? demand.table_bytes + volume_bytes / 3 : SIZE_MAX);
}

template <class Values>
void append_bits(std::vector<std::uint32_t>& bits, const Values& values) {
  const auto bytes = std::as_bytes(std::span(values.data(), values.size()));
  const std::size_t first = bits.size();
  bits.resize(first + divide_up(bytes.size(), sizeof(std::uint32_t)));
  std::memcpy(&bits[first], bytes.data(), bytes.size());
}

/// 1 in a folded core, 2 in a shell around it, and else 0. It is its own mirror image.
Label folded_ball(const Vector3& at) {
  const double radius = length({at[0] / 1.3, at[1], at[2]}) +
                        2.5 * std::cos(at[0] / 4) * std::sin(at[1] / 4) * std::cos(at[2] / 4);
  return radius < 18 ? 1 : (radius < 23 ? 2 : 0);
}

/// Six of them, from 1, which are their own mirror images too. Their borders lie between the nodes.
Label sector_at(const Vector3& at) {
  return static_cast<Label>((at[1] < -7 ? 1 : (at[1] < 7 ? 2 : 3)) + (at[2] < -1 ? 0 : 3));
}

constexpr std::array<Features, 3> kBallCodes{0, 31 | 9 << 8, 9 << 8 | 5U << 24};

/// By their definition, with `label_at` for a position.
template <class LabelAt>
std::vector<Features> naive_features(const Lattice3& lattice, const LabelAt& label_at) {
  return map_items(lattice.nodes(), [&](std::size_t node) {
    Features sum = 0;
    for (const double x : {-0.5, 0.5}) {
      for (const double y : {-0.5, 0.5}) {
        for (const double z : {-0.5, 0.5})
          sum += kBallCodes.at(label_at(place_of(lattice, node) + Vector3{x, y, z}));
      }
    }
    return sum;
  });
}

MultiAtlas ball_atlas() {
  MultiAtlas atlas{"", warp_box(2), {}, {{1, kBallCodes[1]}, {2, kBallCodes[2]}}};
  atlas.pairs.resize(6);
  atlas.maps.push_back({naive_features(atlas.lattice, folded_ball),
                        map_items(atlas.lattice.nodes(), [&](std::size_t node) {
                          return sector_at(place_of(atlas.lattice, node));
                        })});
  return atlas;
}

/// The voxels to which the displacement gives another label than the known one does, as a part of
/// those without any. Along a surface, no registration could tell the two apart.
double mislabelled(const DisplacementField& found) {
  const Grid grid = warp_grid();
  double left = 0;
  double at_first = 0;
  for (std::size_t voxel = 0; voxel < grid.extent.voxels(); voxel += 3) {
    const Vector3 at = centre_of(grid, voxel);
    const Label known = folded_ball(at + known_warp(at));
    left += folded_ball(moved_by(found, at)) != known;
    at_first += folded_ball(at) != known;
  }
  return left / at_first;
}

}  // namespace

std::vector<std::uint32_t> check_unfolding(Device& device, unsigned seed) {
  DisplacementField given = known_field();
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> within(-4, 4);
  for (std::size_t node = 0; node < given.vectors.size(); ++node) {
    if (length(place_of(given.lattice, node)) < 10)
      given.vectors[node] = {within(random), within(random), within(random)};
  }
  REQUIRE(least_jacobian(given) < 0);
  const auto queue = device.open({{1, 1, 1}, 1, 0, 2'000'000}, SIZE_MAX);
  const DeviceDisplacement sound = without_folds(*queue, on_device(*queue, given));
  const DisplacementField there{sound.lattice, queue->read(sound.vectors)};
  CHECK(least_jacobian(there) > 0);
  const DeviceDisplacement inverse = inverse_of(*queue, sound, 2);
  const DisplacementField back{inverse.lattice, queue->read(inverse.vectors)};

  double moved_far_away = 0;
  for (std::size_t node = 0; node < given.vectors.size(); ++node) {
    if (length(place_of(given.lattice, node)) > 20)
      moved_far_away += length((there.vectors[node] - given.vectors[node]).as<Vector3>());
  }
  CHECK(moved_far_away == 0);
  std::vector<double> misses = map_items(back.vectors.size(), [&](std::size_t node) {
    const Vector3 at = place_of(back.lattice, node);
    return length(moved_by(there, moved_by(back, at)) - at);
  });
  CHECK(std::ranges::max(misses) < 0.02);

  std::vector<std::uint32_t> bits;
  append_bits(bits, there.vectors);
  append_bits(bits, back.vectors);
  return bits;
}

std::vector<std::uint32_t> check_modulation(Device& device, bool in_slabs) {
  const Grid grid = warp_grid();
  const std::size_t voxels = grid.extent.voxels();
  std::vector<Label> labels(voxels);
  std::vector<float> fractions(3 * voxels);
  for (std::size_t i = 0; i < voxels; ++i) {
    labels[i] = folded_ball(centre_of(grid, i));
    if (labels[i] == kOutside) continue;
    fractions[labels[i] * voxels + i] = 0.75F;
    fractions[i] = 0.25F;
  }
  const auto queue = open_for(device, {grid.extent, 13, 0, 2'100'000}, in_slabs);
  const Scan scan{queue.get(), grid, {}, {}, queue->upload(grid.extent, std::span(labels)), {}};
  const DisplacementField field = known_field();
  const Affine to_scan{{{{0.9, 0.1, 0}, {-0.1, 0.95, 0}, {0, 0, 1.05}}}, {1, -2, 0.5}};
  const Lattice3 onto = Lattice3::of(Vector3{64, 48, 48}, Vector3{-47.25, -35.25, -35.25}, 1.5);
  const std::array<std::uint8_t, 3> places{2, 0, 1};
  const Buffer<float> maps =
      modulate_fractions(scan, queue->upload(grid.extent, std::span(fractions)), places, onto,
                         on_device(*queue, field), to_scan);
  for (std::size_t k = 0; k < places.size(); ++k) {
    const std::span own = maps.span().subspan(places[k] * std::size_t{onto.nodes()}, onto.nodes());
    const std::span native = std::span(fractions).subspan(k * voxels, voxels);
    const double ratio = std::reduce(own.begin(), own.end(), 0.0) * std::pow(onto.spacing, 3) /
                         (std::reduce(native.begin(), native.end(), 0.0) * grid.voxel_volume_mm3());
    CHECK(std::abs(ratio - 1) < 0.003);
  }
  std::size_t in_core = 0;
  std::size_t wrong = 0;
  for (std::size_t node = 0; node < onto.nodes(); ++node) {
    const bool is_core = folded_ball(to_scan(moved_by(field, place_of(onto, node)))) == 1;
    in_core += is_core;
    wrong += is_core != (maps[node] > 1.5F * maps[2 * std::size_t{onto.nodes()} + node]);
  }
  CHECK(wrong < in_core / 15);
  std::vector<std::uint32_t> bits;
  append_bits(bits, maps);
  return bits;
}

std::vector<std::uint32_t> check_features(Device& device, bool in_slabs) {
  const Grid grid = warp_grid();
  const std::vector<Label> given = map_items(
      grid.extent.voxels(), [&](std::size_t i) { return folded_ball(centre_of(grid, i)); });
  const Lattice3 lattice = warp_box(2);
  const auto queue =
      open_for(device, {grid.extent, 1, 0, sizeof(Features) * lattice.nodes()}, in_slabs);
  const Affine to_indices = Affine::of(grid).inverse();
  std::vector<Features> drawn = queue->read(draw_features(
      *queue, queue->upload(grid.extent, std::span(given)), to_indices, kBallCodes, lattice));
  const Lattice3 voxels = Lattice3::of(grid.extent.axes(), Vector3{}, 1);
  const std::vector<Features> expected = naive_features(lattice, [&](const Vector3& at) {
    return given[voxels.around(Float3::of(to_indices(at))).nearest()];
  });
  // Rounding decides half-way between two voxels.
  CHECK(std::inner_product(drawn.begin(), drawn.end(), expected.begin(), 0, std::plus(),
                           std::not_equal_to()) < 20);
  return drawn;
}

std::vector<std::uint32_t> check_label_fusion(Device& device, bool in_slabs) {
  const Grid grid = warp_grid();
  const auto in_atlas = [&](std::size_t voxel) {
    return centre_of(grid, voxel) + known_warp(centre_of(grid, voxel));
  };
  const std::vector<Label> given =
      map_items(grid.extent.voxels(), [&](std::size_t i) { return folded_ball(in_atlas(i)); });
  const MultiAtlas atlas = ball_atlas();
  const auto queue = open_for(device, {grid.extent, 2, 0, table_bytes_to_fuse(atlas)}, in_slabs);
  const Volume<Label> labels = queue->upload(grid.extent, std::span(given));
  const Scan scan{queue.get(), grid, {}, {}, labels, {}};
  std::vector<std::uint32_t> bits;

  const std::array<std::uint16_t, 3> numbers{0, 1, 2};
  const FeatureImage features = features_of(scan, labels, numbers, atlas, {});
  for (const bool is_mirrored : {false, true}) {
    const std::array<DemonsStage, 3> schedule{{{12, 5, 0.05F}, {6, 20, 0.05F}, {3, 30, 0.05F}}};
    const FeaturePyramid moving(
        *queue, {atlas.lattice, queue->share(std::span(atlas.maps[0].features))}, schedule);
    const DeviceDisplacement found =
        register_features(*queue, {*queue, features, schedule}, moving, is_mirrored, schedule)
            .displacement();
    const DisplacementField field{found.lattice, queue->read(found.vectors)};
    CHECK(mislabelled(field) < 0.3);
    append_bits(bits, field.vectors);
  }

  const std::array<std::uint16_t, 3> regions{0, 1, ElectLabels::kDivided | 1};
  const Buffer<Label> elected =
      queue->take(fuse_labels(scan, labels, features, atlas, {}, regions));
  std::size_t changed = 0;
  std::size_t wrong = 0;
  std::size_t wrong_without_warp = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] != 2) {
      changed += elected[i] != given[i];
      continue;
    }
    const Label sector = sector_at(in_atlas(i));
    wrong += elected[i] != 1 + sector;
    wrong_without_warp += sector_at(centre_of(grid, i)) != sector;
  }
  CHECK(changed == 0);
  CHECK(wrong < wrong_without_warp / 2);
  append_bits(bits, elected);
  return bits;
}

}  // namespace voxseg::test
