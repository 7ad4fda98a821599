#include "core/recipes/brain/label_rules.hpp"

#include "core/recipes/brain/built_in_atlas.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct LabelParameters {
  /// Thresholds on the brain's probability in a blurred atlas. The mask takes in CSF above the
  /// first, and any voxel above the second. Each is a linear ramp with this slope.
  float near = 0.17F;
  float enclosed = 0.225F;
  float slope = 5;
  /// The nearest labels are found among every so many cells of the atlas.
  std::int32_t nearest_stride = 2;
  /// Fluid further than so many of those steps from a ventricle is none, such as that in a cavity.
  int ventricle_steps = 3;
};
constexpr LabelParameters kLabels;

constexpr std::uint8_t kNoLabel = UINT8_MAX;

/// Lets the labels spread to the nodes that have none, a step at a time: a breadth-first search.
void spread(const Lattice3& lattice, std::span<std::uint8_t> labels, int most_steps) {
  std::vector<std::uint32_t> front =
      items_where(labels.size(), [&](std::size_t i) { return labels[i] != kNoLabel; });
  for (int step = 0; step < most_steps && !front.empty(); ++step) {
    std::vector<std::uint32_t> next;
    for (const std::uint32_t node : front) {
      const Site site = lattice.site_of(node);
      for (int i = 0; i < kFaces; ++i) {
        const Site other = site + face_offset(i);
        if (!lattice.holds(other) || labels[lattice.node(other)] != kNoLabel) continue;
        labels[next.emplace_back(lattice.node(other))] = labels[node];
      }
    }
    front = std::move(next);
  }
}

NearestLabels nearest_labels(const Atlas& atlas, std::span<const LabelRole> roles) {
  const LabelTable& table = atlas.description.table;
  const Lattice3 fine = atlas.map.lattice();
  const std::int32_t stride = kLabels.nearest_stride;
  const auto count = [&](std::int32_t cells) { return std::max((cells - 1) / stride + 1, 2); };
  const Lattice3 lattice =
      Lattice3::of(std::array{count(fine.size.x), count(fine.size.y), count(fine.size.z)},
                   atlas.map.origin, stride * atlas.map.spacing);
  std::vector<std::uint8_t> labels(std::size_t{kTissues} * lattice.nodes(), kNoLabel);
  for_pieces(lattice.nodes(), kItemsPerPiece, [&](Range piece) {
    for (std::size_t node = piece.begin; node < piece.end; ++node) {
      const std::uint32_t cell = fine.around(lattice.node_position(node)).nearest();
      atlas.map.cells().for_entries(cell, [&](std::uint32_t entry, unsigned, float weight) {
        const std::uint32_t label = atlas.labels[entry];
        for (std::size_t tissue = 0; tissue < kTissues && 2 * weight > kCellWeight; ++tissue) {
          if (roles[label].classes.at[tissue] == 1)
            labels[tissue * lattice.nodes() + node] = static_cast<std::uint8_t>(label);
        }
      });
    }
  });
  const HeadClasses known(table);
  for_pieces(kTissues, 1, [&](Range one) {
    const auto tissue = static_cast<Tissue>(one.begin);
    const std::span own = std::span(labels).subspan(tissue * lattice.nodes(), lattice.nodes());
    spread(lattice, own, tissue == kCsf ? kLabels.ventricle_steps : INT32_MAX);
    const std::size_t usual = std::array{known.csf, known.cortex, known.white_matter}[tissue];
    std::ranges::replace(own, kNoLabel, static_cast<std::uint8_t>(table.first_label_of(usual)));
  });
  return {lattice, std::move(labels)};
}

/// See `WeighLabels`.
std::vector<std::uint32_t> inside_cells(const Atlas& atlas, std::span<const LabelRole> roles) {
  const std::vector<std::uint32_t>& starts = atlas.map.starts;
  return map_items(divide_up(starts.size() - 1, 32), [&](std::size_t word) {
    std::uint32_t bits = 0;
    for (std::size_t cell = 32 * word; cell < std::min(32 * word + 32, starts.size() - 1); ++cell) {
      for (std::uint32_t entry = starts[cell]; entry < starts[cell + 1]; ++entry)
        bits |= (roles[atlas.labels[entry]].inside > 0 ? 1U : 0U) << cell % 32;
    }
    return bits;
  });
}

/// `outer_csf` is the intensity class of the CSF around the brain.
LabelRole role_of(const AtlasLabel& label, std::size_t outer_csf) {
  LabelRole role{.classes = {},
                 .weight = label.weight,
                 .inside = label.classes.empty() ? 0.0F : 1.0F,
                 .margin = label.intensity_class == outer_csf ? 1.0F : 0.0F};
  for (const int tissue : label.classes)
    role.classes.at[tissue - 1] = 1 / static_cast<float>(label.classes.size());
  return role;
}

}  // namespace

LabelRules label_rules(const AtlasPyramid& pyramid) {
  const Atlas& atlas = pyramid.atlas();
  const LabelTable& table = atlas.description.table;
  const std::size_t outer_csf = HeadClasses(table).csf;
  const ProbabilityCells blurred = pyramid.level(atlas.description.schedule.outline_level).cells();
  const std::vector<float> in_organ = table.within(Zone::organ, 1.0F / kCellWeight);
  LabelRules rules{.blurred_lattice = blurred.lattice,
                   .in_organ = map_items(blurred.lattice.nodes(),
                                         [&](std::size_t cell) {
                                           return blurred.weighted_sum(
                                               static_cast<std::uint32_t>(cell), in_organ.data());
                                         }),
                   .mask_rule = {kLabels.near, kLabels.enclosed, kLabels.slope}};
  for (const AtlasLabel& label : table.labels) rules.roles.push_back(role_of(label, outer_csf));
  rules.inside_cells = inside_cells(atlas, rules.roles);
  rules.nearest = nearest_labels(atlas, rules.roles);
  return rules;
}

}  // namespace voxseg
