#include "tests/parity/distances.hpp"

#include "core/ops/distance/distance.hpp"
#include "core/ops/hull/hull.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/thickness/thickness.hpp"
#include "tests/parity/regions.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

/// Labels of 1 and 2 on a device. The region is the 1s.
struct Drawing {
  Drawing(Device& device, const Extent& extent, const Vector3& spacing, std::vector<Label> labels)
      : drawn(std::move(labels)),
        image(blank(extent, spacing)),
        queue(device.open({extent, 32}, SIZE_MAX)),
        scan(upload(*queue, image)),
        indices(queue->upload(extent, std::span(drawn))),
        region(select(scan, indices, 1, 1)) {}

  static Image blank(const Extent& extent, const Vector3& spacing) {
    Image image = image_of(extent, std::vector<double>(extent.voxels()), Storage::codes);
    image.grid.steps = {{{spacing[0], 0, 0}, {0, spacing[1], 0}, {0, 0, spacing[2]}}};
    return image;
  }

  std::vector<Label> drawn;
  Image image;
  std::unique_ptr<Queue> queue;
  Scan scan;
  Volume<Label> indices;
  Region region;
};

/// It tries every voxel of the region, so it does so for only some hundred of the grid's.
void check_nearest(const Drawing& drawing, std::span<const float> distances) {
  const Grid& grid = drawing.image.grid;
  const auto position_of = [&](std::size_t voxel) {
    const Site site = site_of(voxel, grid.extent);
    return grid.position({1.0 * site.x, 1.0 * site.y, 1.0 * site.z});
  };
  std::vector<Vector3> members;
  for (std::size_t voxel = 0; voxel < distances.size(); ++voxel) {
    if (drawing.drawn[voxel] == 1) members.push_back(position_of(voxel));
  }
  // Between unit cubes nothing is rounded but the root.
  const float tolerance = grid.voxel_volume_mm3() == 1 ? 0 : 1e-6F;
  for (std::size_t voxel = 0; voxel < distances.size(); voxel += distances.size() / 199 + 1) {
    const Vector3 own = position_of(voxel);
    double least = HUGE_VAL;
    for (const Vector3& member : members) least = std::min(least, dot(member - own, member - own));
    const auto expected = static_cast<float>(std::sqrt(least));
    CAPTURE(voxel, expected, distances[voxel]);
    REQUIRE(
        (distances[voxel] == expected || std::abs(distances[voxel] / expected - 1) <= tolerance));
  }
}

/// 1 where `has` says so, and else 2.
template <class Has>
std::vector<Label> draw(const Extent& extent, const Has& has) {
  std::vector<Label> labels(extent.voxels());
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = has(site_of(i, extent)) ? 1 : 2;
  return labels;
}

}  // namespace

std::vector<Extent> distance_extents() {
  std::vector<Extent> extents = region_extents();
  extents.insert(extents.end(), {{700, 3, 2}, {5, 600, 2}, {19, 2, 530}});
  return extents;
}

std::vector<float> check_distances(Device& device, const Extent& extent) {
  const std::vector<std::vector<Label>> patterns{
      draw_pattern(extent, Pattern::sparse), draw_pattern(extent, Pattern::blobs),
      draw_pattern(extent, Pattern::spiral), draw(extent, [](Site) { return false; }),
      draw(extent, [](Site at) { return at.x + 2 * at.y + 3 * at.z == 0; })};
  std::vector<float> all;
  for (const Vector3 spacing : {Vector3{1, 1, 1}, Vector3{1.9, 0.7, 1}}) {
    for (std::size_t pattern = 0; pattern < patterns.size(); ++pattern) {
      CAPTURE(to_string(extent), spacing, pattern);
      const Drawing drawing(device, extent, spacing, patterns[pattern]);
      const Buffer<float> distances = drawing.queue->take(distances_to(drawing.region));
      check_nearest(drawing, distances.span());
      const auto thicknesses_by = [&](Covering covering) {
        return drawing.queue->take(
            local_thickness(drawing.scan, drawing.indices, std::array<Label, 2>{1, 2}, covering)
                .map);
      };
      const Buffer<float> thicknesses = thicknesses_by(Covering::fastest);
      if (!drawing.queue->is_on_gpu())
        CHECK(std::ranges::equal(thicknesses, thicknesses_by(Covering::whole_grid)));
      all.insert(all.end(), distances.begin(), distances.end());
      all.insert(all.end(), thicknesses.begin(), thicknesses.end());
    }
  }
  return all;
}

void check_hulls(Device& device) {
  const Extent extent{131, 18, 17};
  // An octahedron that is three times as long along x, and reaches so far along y and z.
  constexpr int kReach = 7;
  const auto thirds_from_centre = [](Site at) {
    return std::array{std::abs(at.x - 70), 3 * std::abs(at.y - 9), 3 * std::abs(at.z - 8)};
  };
  const Drawing corners(device, extent, {1, 5, 1}, draw(extent, [&](Site at) {
                          const auto [x, y, z] = thirds_from_centre(at);
                          return x + y + z == 3 * kReach && std::max({x, y, z}) == 3 * kReach;
                        }));
  const auto check = [&](const ConvexHull& hull, const auto& has) {
    const Scan inside = masked(corners.scan, hull.voxels());
    const std::vector<Label> expected = draw(extent, has);
    std::vector<Label> found(expected.size());
    corners.queue->download(inside.labels, std::span(found));
    CHECK(
        std::ranges::equal(found, expected, {}, [](Label own) { return own != kOutside ? 1 : 2; }));
  };
  check(ConvexHull(corners.region), [&](Site at) {
    const auto [x, y, z] = thirds_from_centre(at);
    return x + y + z <= 3 * kReach;
  });
  check(ConvexHull(corners.region, 1), [&](Site at) {
    const auto [x, y, z] = thirds_from_centre(at);
    return x + z <= 3 * kReach;
  });
  CHECK(ConvexHull(corners.region).widest_mm() == 2 * kReach * 5);
  CHECK(ConvexHull(corners.region, 1).widest_mm() == 2 * kReach * 3);
  CHECK(voxels_in(ConvexHull(corners.region - corners.region).voxels()) == 0);
}

}  // namespace voxseg::test
