#include "core/recipes/brain/structures.hpp"

#include "core/recipes/segmentation.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {
namespace {

/// For each label, the place of its structure from 1.
std::vector<Label> structure_indices(const LabelTable& table) {
  const std::vector<std::uint16_t> indices = table.structure_indices();
  return {indices.begin(), indices.end()};
}

}  // namespace

Region voxels_numbered(const Scan& scan, const AtlasPriors& atlas, const LabelTable& table,
                       Tissue tissue, std::span<const std::uint16_t> numbers) {
  const Volume<Label> likeliest(atlas.likeliest.part(tissue));
  std::optional<Region> found;
  for (std::size_t i = 0; i < table.labels.size(); ++i) {
    if (std::ranges::count(numbers, table.labels[i].number) == 0) continue;
    const Region own = select(scan, likeliest, static_cast<Label>(i), static_cast<Label>(i));
    found = found ? *found | own : own;
  }
  return found ? *found : box_of(scan, {}, {});
}

HeadAnatomy find_anatomy(const Scan& scan, const AtlasPriors& atlas, const Lesions& lesions,
                         const LabelTable& table) {
  return {scan, table, choose_structures(scan, atlas.likeliest, structure_indices(table)), lesions};
}

LabelVolume measure_structures(HeadAnatomy anatomy, const Model& tissues) {
  std::vector<ClassSummary> rows = structures_of(anatomy.table);
  rows.push_back(lesion_row());
  paint(anatomy.lesions.region, static_cast<Label>(rows.size()), anatomy.structures);
  return measure_regions(anatomy.scan, std::move(anatomy.structures), std::move(rows),
                         {tissues.is_full, {tissues.classes[kGreyMatter]}});
}

StructureFractions::StructureFractions(const Scan& scan, const AtlasPriors& atlas,
                                       const Lesions& lesions, const LabelTable& table)
    : scan_(scan),
      atlas_(atlas),
      lesions_(lesions),
      indices_(structure_indices(table)),
      voxels_(table.structures().size() + 1) {}

void StructureFractions::add(const Volume<float>& fractions, std::span<const std::uint8_t> places) {
  for (std::size_t tissue = 0; tissue < places.size(); ++tissue) {
    if (places[tissue] == kNoPlace) continue;
    const std::vector<double> sums = sum_fractions(
        scan_, Volume<float>(fractions.part(places[tissue])),
        Volume<std::uint8_t>(atlas_.likeliest.part(tissue)), lesions_.marks, indices_.size());
    for (std::size_t label = 0; label < sums.size(); ++label)
      voxels_[indices_[label]] += sums[label];
  }
}

void StructureFractions::write_to(std::span<ClassSummary> rows) const {
  for (std::size_t i = 1; i < voxels_.size(); ++i)
    rows[i - 1].fraction_ml = voxels_[i] * scan_.grid.voxel_volume_mm3() / 1000;
  rows.back().fraction_ml = lesions_.volume_ml;
}

}  // namespace voxseg
