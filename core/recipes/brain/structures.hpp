// A head's structures. Each voxel gets the likeliest structure of its tissue, so that the two
// agree, or `Lesion`.
#pragma once

#include <algorithm>

#include "core/measure/label_volume.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"
#include "core/recipes/brain/lesions.hpp"

namespace voxseg {

/// By FreeSurfer's numbers.
constexpr std::array<std::uint16_t, 2> kCerebralCortex{3, 42};
inline bool is_cerebral_cortex(const AtlasLabel& label) {
  return std::ranges::count(kCerebralCortex, label.number) > 0;
}

/// The scan's labels are the tissues.
inline Region voxels_of(const Scan& scan, Tissue tissue) {
  return select(scan, scan.labels, static_cast<Label>(tissue + 1), static_cast<Label>(tissue + 1));
}

/// Where the tissue's likeliest label has one of these numbers.
Region voxels_numbered(const Scan& scan, const AtlasPriors& atlas, const LabelTable& table,
                       Tissue tissue, std::span<const std::uint16_t> numbers);

/// What a head's further outputs are measured from.
struct HeadAnatomy {
  /// It has the input's samples, and the tissues for its labels.
  Scan scan;
  const LabelTable& table;
  /// Each voxel's place in `table.structures()`, from 1. A lesion has the structure that belongs at
  /// its place.
  Volume<Label> structures;
  const Lesions& lesions;
  /// A volume for each tissue. It holds nothing unless an output needs it.
  Volume<float> fractions = {};
};

HeadAnatomy find_anatomy(const Scan& scan, const AtlasPriors& atlas, const Lesions& lesions,
                         const LabelTable& table);

/// Adds the lesions to the structures, which it uses up, and measures them all.
LabelVolume measure_structures(HeadAnatomy anatomy, const Model& tissues);

/// Sums each tissue's fractions over the structures that they belong to.
class StructureFractions {
 public:
  /// All must outlive it.
  StructureFractions(const Scan& scan, const AtlasPriors& atlas, const Lesions& lesions,
                     const LabelTable& table);

  /// Takes some tissues' fractions. Tissue k has the volume `places[k]`, unless that is kNoPlace.
  void add(const Volume<float>& fractions, std::span<const std::uint8_t> places);

  /// The rows are those of `measure_structures`.
  void write_to(std::span<ClassSummary> rows) const;

 private:
  const Scan& scan_;
  const AtlasPriors& atlas_;
  const Lesions& lesions_;
  std::vector<Label> indices_;
  std::vector<double> voxels_;
};

}  // namespace voxseg
