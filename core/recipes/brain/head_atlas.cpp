#include "core/recipes/brain/head_atlas.hpp"

#include <fmt/format.h>

#include "core/recipes/brain/built_in_atlas.hpp"
#include "core/recipes/brain/foreground.hpp"

namespace voxseg {
namespace {

/// FreeSurfer's numbers, and those that the built-in atlas adds to them.
enum HeadNumber : std::uint16_t {
  kAirNumber = 0,
  kLeftWhiteMatter = 2,
  kLeftCortex = 3,
  kBrainStem = 16,
  kIntracranialVessel = 30,
  kRightWhiteMatter = 41,
  kRightCortex = 42,
  kSpinalCsf = 513,
  kUnseenNumber = 65535
};

/// Chosen on the label maps of the built-in atlas.
struct HeadAtlasParameters {
  /// The lattice has room for any adult's head, and lies evenly about x = 0.
  Extent extent{129, 161, 137};
  double spacing_mm = 1.5;
  Vector3 origin_mm{-96, -114, -108};
  /// A map's brain has between these volumes.
  double least_ml = 250;
  double most_ml = 2500;
  /// The least cosines between its axes and the header's: to the right, and upwards.
  double least_rightwards = 0.8;
  double least_upwards = 0.7;
  /// A vessel lies within the cranium where a blurred atlas gives what lies around that less than
  /// this probability.
  float most_skull = 0.1F;
};
constexpr HeadAtlasParameters kHeadAtlas;

std::size_t index_numbered(const LabelTable& table, std::uint16_t number) {
  return static_cast<std::size_t>(std::ranges::find(table.labels, number, &AtlasLabel::number) -
                                  table.labels.begin());
}

void check_anatomy(const LabelMap& map, const LabelTable& table) {
  const auto centroid_of = [&](std::uint16_t number) {
    const LabelMass mass(map, table, [&](const AtlasLabel& own) { return own.number == number; });
    if (mass.volume == 0) {
      throw input_error(fmt::format("it has no label {}, {}", number,
                                    table.labels[index_numbered(table, number)].name),
                        "Give label maps with FreeSurfer's numbers, such as aseg, or add --labels");
    }
    return mass.centroid;
  };
  const Vector3 right = centroid_of(kRightCortex);
  const Vector3 across = right - centroid_of(kLeftCortex);
  const Vector3 up = 0.5 * (centroid_of(kLeftWhiteMatter) + centroid_of(kRightWhiteMatter)) -
                     centroid_of(kBrainStem);
  if (const double ml = organ_of(map, table).volume / 1000;
      ml < kHeadAtlas.least_ml || ml > kHeadAtlas.most_ml) {
    throw input_error(fmt::format("its brain fills {:.3g} ml, which is no human's", ml),
                      "Check its voxel size, or add --labels");
  }
  if (across[0] < kHeadAtlas.least_rightwards * length(across) ||
      up[2] < kHeadAtlas.least_upwards * length(up))
    throw input_error("its brain does not lie as its header says", "Correct its orientation");
}

/// It starts with its brain's centroid at 0. The air beyond a cut through the head does not count.
Member head_member(const LabelMap& map, const LabelTable& table) {
  std::array<std::vector<std::size_t>, 3> counts;
  for (std::size_t i = 0; i < 3; ++i) counts[i].resize(map.grid.extent.axes()[i]);
  const std::size_t air = index_numbered(table, kAirNumber);
  map.for_voxels(Bounds::of(map.grid.extent), 1, [&](const Vector3& indices, std::size_t label) {
    for (std::size_t i = 0; label != air && i < 3; ++i)
      ++counts[i][static_cast<std::size_t>(indices[i])];
  });
  return {&map, between_cuts(counts), translated_by(-1 * organ_of(map, table).centroid)};
}

/// Label maps do not say where the skull ends, nor which vessels a mask of the brain encloses.
Atlas with_borders_of_cranium(const AtlasPyramid& plain, Atlas divided) {
  const LabelTable& table = plain.description().table;
  const HeadClasses known(table);
  const ProbabilityMap& fine = plain.level(0);
  const Lattice3 lattice = fine.lattice();
  const auto zone_of = [&](CellEntry entry) {
    return table.intensity_classes[entry.intensity_class].zone;
  };
  // The spinal cord looks like the brain stem, but has no tissue.
  std::uint32_t lowest = 0;
  while (lowest + 1 < lattice.nodes() &&
         (zone_of(fine.cell(lowest).front()) != Zone::organ ||
          table.labels[plain.atlas().labels[fine.starts[lowest]]].classes.empty()))
    ++lowest;
  // The classes that come before the vessels are those around the cranium.
  std::vector<float> is_skull(fine.classes);
  std::fill_n(is_skull.begin(), known.vessel, 1.0F / kCellWeight);
  const ProbabilityCells blurred = plain.level(plain.description().schedule.outline_level).cells();
  const std::size_t inner_vessel = index_numbered(table, kIntracranialVessel);
  const std::size_t spinal_csf = index_numbered(table, kSpinalCsf);
  divided.fill(1, [&](Site site, float* weights) {
    const Corners corners = blurred.lattice.around(lattice.position(site));
    float skull = 0;
    for (unsigned i = 0; i < 8; ++i)
      skull += corners.weight(i) * blurred.weighted_sum(corners.node(i), is_skull.data());
    const bool is_below = site.z < lattice.site_of(lowest).z;
    fine.cells().for_entries(lattice.node(site), [&](std::uint32_t entry, unsigned k,
                                                     float weight) {
      const bool is_inner = k <= known.vessel && skull < kHeadAtlas.most_skull && !is_below;
      const bool is_spinal = is_below && k == known.csf;
      weights[is_inner ? inner_vessel : (is_spinal ? spinal_csf : plain.atlas().labels[entry])] +=
          weight;
    });
  });
  return divided;
}

}  // namespace

HeadAtlasMaker::HeadAtlasMaker()
    : plan_{{built_in_description(),
             {kHeadAtlas.extent, kHeadAtlas.spacing_mm, kHeadAtlas.origin_mm},
             {}},
            0} {
  LabelTable& table = plan_.shape.description.table;
  plan_.unseen = index_numbered(table, kUnseenNumber);
  // The weights make up for how the built-in atlas's own maps were drawn.
  for (AtlasLabel& label : table.labels) label.weight = 1;
}

LabelMap HeadAtlasMaker::convert(const Grid& grid, Buffer<std::uint16_t> numbers) const {
  const LabelTable& table = plan_.shape.description.table;
  auto indices = table.indices_by_number();
  indices[kUnseenNumber].reset();
  if (const auto unknown = index_labels(numbers.span(), indices)) {
    throw input_error(
        fmt::format("it has the label {}, which is no part of a head that voxseg knows", *unknown),
        "Give label maps with the FreeSurfer numbers that docs/atlas.md lists, or add --labels");
  }
  LabelMap map{grid, std::move(numbers)};
  check_anatomy(map, table);
  return map;
}

Atlas HeadAtlasMaker::make(std::span<const LabelMap> maps, const OnRound& on_round) const {
  std::vector<Member> members;
  for (const LabelMap& map : maps)
    members.push_back(head_member(map, plan_.shape.description.table));
  return with_borders_of_cranium(AtlasPyramid(make_atlas(plan_, members, on_round)), plan_.shape);
}

}  // namespace voxseg
