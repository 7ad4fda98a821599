#include "tests/parity/heads.hpp"

#include <cmath>
#include <random>

#include "core/ops/mask/mask.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

double t1_of(Look look) {
  if (look <= Look::air || look == Look::bone) return 15;
  if (look == Look::csf || look == Look::ventricle) return 40;
  return look >= Look::white ? 150 : 105;
}

struct DrawnHead {
  DrawnHead(const Atlas& atlas, const HeadKind& kind) {
    const double mm = kind.voxel_mm;
    const auto count = [&](double side) { return static_cast<std::size_t>(side / mm) | 1; };
    const Grid grid{{count(180), count(225), count(190)},
                    {{{mm, 0, 0}, {0, mm, 0}, {0, 0, mm}}},
                    {-90, -110, -95}};
    const Pose pose = Pose::of(Affine{{{{1.05, 0, 0}, {0, 1, 0.15}, {0, -0.15, 1}}}, {3, -2, 4}} *
                               Affine::of(grid));
    const Lattice3 cells = atlas.cells(nullptr, nullptr).lattice;
    const std::size_t voxels = grid.extent.voxels();
    std::vector<double> values(voxels * kind.channels);
    std::mt19937 random(5);
    for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
      const Site site = site_of(voxel, grid.extent);
      const Float3 place = pose(Float3::at(site));
      const std::span<const Share> shares = atlas.cell(cells.around(place).nearest());
      const Look look = atlas.look_of(std::ranges::max(shares, {}, &Share::weight).kind);
      const bool is_kept = is_in_cranium(look) || !kind.is_stripped;
      for (std::size_t i = 0; i < kind.channels; ++i) {
        const double value = (i % 2 == 0 ? t1_of(look) : 200 - t1_of(look)) * (1 + place.y / 600) +
                             static_cast<double>(random() % 1000) / 50;
        values[i * voxels + voxel] = is_kept ? value : std::nan("");
      }
      if (!kind.has_masks) continue;
      mask.push_back(is_in_cranium(look) && place.x < 50 ? 1 : kOutside);
      ignored.push_back(dot(place, place) < 400 ? 1 : kOutside);
    }
    image = image_of(grid.extent, values, kind.channels == 1 ? Storage::codes : Storage::floats);
    image.grid = grid;
  }

  Image image;
  std::vector<Label> mask;
  std::vector<Label> ignored;
};

}  // namespace

LabelledHead label_head(Device& device, const AtlasLevels& atlas, const HeadKind& kind) {
  DrawnHead drawn(atlas.levels[0], kind);
  const SegmentOptions options{.mrf = {.optimizer = Optimizer::icm},
                               .denoise = true,
                               .bias = true,
                               .partial_volume = true,
                               .maps = {Map::fractions}};
  const Demand demand = demand_for_head(drawn.image, options, atlas, kind.has_masks);
  const std::unique_ptr<Queue> queue = device.open(demand, SIZE_MAX);
  const Volume<Label> mask = queue->upload(demand.extent, std::span(drawn.mask));
  const Volume<Label> ignored = queue->upload(demand.extent, std::span(drawn.ignored));
  Stages stages;
  const Head head =
      std::get<Head>(find_head(upload(*queue, drawn.image), atlas, {mask, ignored, true}, stages));
  const Survey survey = survey_scan(without(head.scan, ignored), 2);
  Segmentation result =
      segment(head.scan, drawn.image, survey, options, {.head = &head, .ignored = ignored});
  digest_labels(drawn.image, result);
  return {head.place, std::move(result), queue->peak_voxel_bytes(), demand.voxel_bytes};
}

void check_same_heads(const LabelledHead& first, const LabelledHead& second) {
  CHECK(first.place.affine.rows == second.place.affine.rows);
  CHECK(first.place.intracranial_ml == second.place.intracranial_ml);
  check_same_results(first.result, second.result);
  CHECK(std::ranges::equal(first.result.structures.labels, second.result.structures.labels));
}

}  // namespace voxseg::test
