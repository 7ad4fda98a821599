#include "tests/parity/atlas_scans.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "core/recipes/atlas/atlas_recipe.hpp"
#include "core/recipes/atlas/organ_atlas.hpp"
#include "core/recipes/brain/brain_recipe.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

constexpr int kLayers = 3;

/// Each layer is cut into sectors around the z axis.
std::uint16_t structure_at(const Vector3& at, int structures) {
  const double bumps =
      2.5 * std::sin(at[0] / 3 + 1) * std::sin(at[1] / 4 + 2) * std::cos(at[2] / 3 + 0.5);
  const int layer = static_cast<int>((length({at[0], 0.8 * at[1], 1.2 * at[2]}) + bumps) / 5);
  if (layer >= kLayers) return 0;
  const int sectors = structures / kLayers;
  const double turns = std::atan2(at[1], at[0]) / (2 * std::numbers::pi) + 0.5;
  return static_cast<std::uint16_t>(
      1 + layer + kLayers * std::min(static_cast<int>(turns * sectors), sectors - 1));
}

/// Around the organ, every fifth intensity class is dark. In a head that is the skull.
double intensity_of(const LabelTable& table, const AtlasLabel& label) {
  if (!label.classes.empty()) return 55.0 * label.classes.front() - 10;
  return table.zone_of(label) == Zone::outside || label.intensity_class % 5 == 0 ? 15 : 105;
}

struct DrawnScan {
  DrawnScan(const Atlas& atlas, const ScanKind& kind) {
    const auto count = [&](double side) {
      return static_cast<std::size_t>(side / kind.spacing) | 1;
    };
    const double unit = atlas.description.unit_mm;
    const double mm = kind.spacing * unit;
    const Grid grid{{count(180), count(225), count(190)},
                    {{{mm, 0, 0}, {0, mm, 0}, {0, 0, mm}}},
                    unit * Vector3{-90, -110, -95}};
    const FloatAffine pose =
        FloatAffine::of(Affine{{{{1.05, 0, 0}, {0, 1, 0.15}, {0, -0.15, 1}}}, {3, -2, 4}} *
                        scaled_by(1 / unit) * Affine::of(grid));
    const LabelTable& table = atlas.description.table;
    const bool is_head = atlas.description.recipe == kBrainRecipe;
    const std::size_t voxels = grid.extent.voxels();
    std::vector<double> values(voxels * kind.channels);
    std::mt19937 random(5);
    for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
      const Float3 at = pose(Float3::at(site_of(voxel, grid.extent)));
      const auto entries = atlas.map.cell(atlas.map.lattice().around(at).nearest());
      const CellEntry& likeliest = *std::ranges::max_element(entries, {}, &CellEntry::weight);
      const AtlasLabel& label = table.labels[atlas.labels[&likeliest - atlas.map.entries.data()]];
      const bool is_inside = table.zone_of(label) >= Zone::margin;
      const Float3 from_mass = at - Float3{-28, -10, 25};
      const bool is_mass = is_head && dot(from_mass, from_mass) < 250;
      const double first = is_mass ? 195 : intensity_of(table, label);
      for (std::size_t i = 0; i < kind.channels; ++i) {
        const double value = (i % 2 == 0 ? first : 200 - first) * (1 + at.y / 600) +
                             static_cast<double>(random() % 1000) / 50;
        values[i * voxels + voxel] = is_inside || !kind.is_stripped ? value : std::nan("");
      }
      if (!kind.has_masks) continue;
      mask.push_back(is_inside && at.x < 50 ? 1 : kOutside);
      ignored.push_back(dot(at, at) < 400 ? 1 : kOutside);
    }
    image = image_of(grid.extent, values, kind.channels == 1 ? Storage::codes : Storage::floats);
    image.grid = grid;
  }

  Image image;
  std::vector<Label> mask;
  std::vector<Label> ignored;
};

std::unique_ptr<Recipe> recipe_for(SharedAtlas& atlas, const ScanKind& kind) {
  SegmentOptions options{.mask = kind.has_masks ? Mask::file : Mask::unset,
                         .outputs = {Output::structures, Output::fractions}};
  if (atlas.get().description().recipe == kBrainRecipe) {
    set_brain_defaults(options.fit);
    options.outputs.insert({Output::lesions, Output::posteriors});
    if (kind.is_registered)
      options.outputs = {Output::parcels, Output::from_mni, Output::modulated, Output::fractions};
    return std::make_unique<BrainRecipe>(options, atlas, false, Insisting{"--atlas"});
  }
  set_atlas_defaults(options.fit);
  return std::make_unique<AtlasRecipe>(options, atlas, false, false);
}

}  // namespace

std::shared_ptr<const AtlasFile> made_up_atlas(int structures) {
  std::vector<LabelRow> rows;
  for (int number = 1; number <= structures; ++number) {
    rows.push_back({{static_cast<std::uint16_t>(number), "s" + std::to_string(number)},
                    "layer " + std::to_string((number - 1) % kLayers)});
  }
  const OrganAtlasMaker maker(rows);
  const Grid grid{{56, 60, 48}, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, {-28, -30, -24}};
  Buffer<std::uint16_t> numbers(grid.extent.voxels());
  for (std::size_t voxel = 0; voxel < numbers.size(); ++voxel) {
    const auto indices = Float3::at(site_of(voxel, grid.extent)).as<Vector3>();
    numbers[voxel] = structure_at(grid.position(indices), structures);
  }
  LabelMap map = maker.convert(grid, std::move(numbers));
  const std::string name = "made up";
  const Atlas atlas = maker.make({&map, 1}, {&name, 1}, [](int, int) {});
  return std::make_shared<const AtlasFile>(name, atlas_bytes(atlas, ""));
}

LabelledScan label_drawn_scan(Device& device, SharedAtlas& atlas, const ScanKind& kind) {
  DrawnScan drawn(atlas.get().atlas(), kind);
  const std::unique_ptr<Recipe> recipe = recipe_for(atlas, kind);
  const Inputs inputs{drawn.image, drawn.mask, drawn.ignored};
  const Demand demand = recipe->demand(inputs);
  const std::unique_ptr<Queue> queue = device.open(demand, SIZE_MAX);
  Segmentation result = recipe->run(*queue, inputs);
  digest_labels(drawn.image, result);
  return {std::move(result), queue->peak_voxel_bytes(), demand};
}

void check_same_scans(const LabelledScan& first, const LabelledScan& second) {
  const AtlasPlacement& expected = first.result.atlas.value();
  CHECK(second.result.atlas.value().affine.rows == expected.affine.rows);
  CHECK(second.result.atlas.value().intracranial_ml == expected.intracranial_ml);
  CHECK(second.result.quality.value().measures == first.result.quality.value().measures);
  if (first.result.lesions) {
    CHECK(second.result.lesions.value().volume_ml == first.result.lesions->volume_ml);
    CHECK(second.result.lesions.value().count == first.result.lesions->count);
  }
  for (const auto& [output, transform] : first.result.transforms) {
    const auto bytes_of = [](const Transform& own) {
      return std::as_bytes(std::span(own.field().value().vectors));
    };
    CHECK(std::ranges::equal(bytes_of(transform), bytes_of(second.result.transforms.at(output))));
  }
  check_same_results(first.result, second.result);
}

}  // namespace voxseg::test
