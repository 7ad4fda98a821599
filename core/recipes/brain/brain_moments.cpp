#include "core/recipes/brain/brain_moments.hpp"

#include <fmt/format.h>

#include "core/atlas/atlas_fit.hpp"

namespace voxseg {
namespace {

struct PlacingParameters {
  /// The samples' spacing. The smallest nucleus then has about ten.
  double spacing_mm = 4;
  /// Of the samples where the atlas expects a large structure, at least this proportion must have a
  /// tissue. A cavity has one, which is CSF.
  double least_labelled = 0.6;
  /// Such a structure has this proportion of all samples or more, as the cerebellum's cortex has.
  double large_share = 0.02;
  /// Of the 31 that a brain has. The hemispheres alone would leave its pitch open.
  std::size_t least_structures = 20;
};
constexpr PlacingParameters kPlacing;

/// FreeSurfer's number for the CSF around the brain.
constexpr std::uint16_t kOuterCsfNumber = 24;

/// A registration would squeeze the whole atlas into what is left.
void check_whole(std::span<const std::uint16_t> expected, std::span<const std::uint8_t> found,
                 const LabelTable& table) {
  const std::vector<std::size_t> structures = table.structures();
  std::vector<std::array<double, 2>> counts(structures.size() + 1);
  for (std::size_t i = 0; i < found.size(); ++i)
    ++counts[expected[i]][found[i] != kOutside ? 1 : 0];
  for (std::size_t k = 0; k < structures.size(); ++k) {
    const AtlasLabel& label = table.labels[structures[k]];
    const auto [missing, labelled] = counts[k + 1];
    if (label.number == kOuterCsfNumber ||
        missing + labelled < kPlacing.large_share * static_cast<double>(found.size()) ||
        labelled >= kPlacing.least_labelled * (missing + labelled))
      continue;
    throw input_error(
        fmt::format(
            "{:.0f} % of its {} is masked or cut away, and parcels and MNI space need a whole "
            "brain",
            100 * missing / (missing + labelled), label.name),
        "Give the scan and the mask with all of the brain, or leave out those outputs");
  }
}

/// Headers that differ only by their origins then give the same map.
Affine rounded(Affine map) {
  constexpr double kStepsPerMm = 0x1p8;
  for (double& own : map.translation) own = std::rint(own * kStepsPerMm) / kStepsPerMm;
  return map;
}

}  // namespace

std::vector<std::uint16_t> structure_numbers(const LabelTable& table) {
  std::vector<std::uint16_t> numbers{0};
  for (const std::size_t index : table.structures()) numbers.push_back(table.labels[index].number);
  return numbers;
}

LabelMoments brain_moments(std::vector<LabelledPoint> structures) {
  std::erase_if(structures, [](const LabelledPoint& point) {
    return point.label == 0 || point.label == kOuterCsfNumber;
  });
  LabelMoments moments = moments_of(structures);
  if (moments.centroids.size() >= kPlacing.least_structures) return moments;
  throw input_error(
      fmt::format("it has only {} of a brain's structures, too few to align it",
                  moments.centroids.size()),
      "Use label maps, or an atlas, with the nuclei, the ventricles and the cerebellum");
}

PlacedBrain place_brain(const HeadAnatomy& anatomy, const Head& head, const AtlasPyramid& atlas) {
  PlacedBrain brain{anatomy.scan, {}, anatomy.structures, structure_numbers(anatomy.table), {}};
  const Grid& grid = brain.scan.grid = in_atlas_units(anatomy.scan.grid, 1);
  brain.to_header = Affine::of(anatomy.scan.grid) * Affine::of(grid).inverse();
  const Affine to_atlas =
      rounded(head.placement.affine * translated_by(anatomy.scan.grid.origin - grid.origin));
  const Lattice3 lattice = atlas.box().lattice(kPlacing.spacing_mm);
  Queue& queue = *brain.scan.queue;
  const LatticeVoxels seen = voxels_at_nodes(
      queue, nodes_in_scan(lattice, to_atlas * Affine::of(grid), Bounds::of(grid.extent)),
      grid.extent, atlas.near_organ());
  const std::vector<std::uint32_t> nodes = queue.read(seen.nodes);
  const std::vector<std::uint8_t> found =
      bytes_at(brain.scan, brain.structures, queue.read(seen.voxels));

  const std::vector<std::uint16_t> indices = anatomy.table.structure_indices();
  const Atlas& cells = atlas.atlas();
  const Lattice3 fine = cells.map.lattice();
  std::vector<std::uint16_t> structures = map_items(lattice.nodes(), [&](std::size_t node) {
    // A cell's likeliest label comes first.
    const std::uint32_t cell = fine.around(lattice.node_position(node)).nearest();
    return indices[cells.labels[cells.map.starts[cell]]];
  });
  check_whole(items_at(structures, nodes), found, anatomy.table);
  for (std::size_t i = 0; i < found.size(); ++i) structures[nodes[i]] = found[i];
  const Affine from_atlas = to_atlas.inverse();
  brain.moments = brain_moments(map_items(lattice.nodes(), [&](std::size_t node) {
    return LabelledPoint{from_atlas(lattice.node_position(node).as<Vector3>()),
                         brain.numbers[structures[node]]};
  }));
  return brain;
}

}  // namespace voxseg
