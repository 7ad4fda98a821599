// A head's structures. Each voxel gets the likeliest structure of its tissue, so that the two
// agree, or `Lesion`.
#pragma once

#include "core/measure/label_volume.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"
#include "core/recipes/brain/lesions.hpp"

namespace voxseg {

/// The scan has the input's samples, and the tissues for its labels.
LabelVolume find_structures(const Scan& scan, const AtlasPriors& atlas, const Lesions& lesions,
                            const LabelTable& table, const Model& tissues);

/// Sums each tissue's fractions over the structures that they belong to.
class StructureFractions {
 public:
  /// All must outlive it.
  StructureFractions(const Scan& scan, const AtlasPriors& atlas, const Lesions& lesions,
                     const LabelTable& table);

  /// Takes some tissues' fractions. Tissue k has the volume `places[k]`, unless that is kNoPlace.
  void add(const Volume<float>& fractions, std::span<const std::uint8_t> places);

  /// The rows are those of `find_structures`.
  void write_to(std::span<ClassSummary> rows) const;

 private:
  const Scan& scan_;
  const AtlasPriors& atlas_;
  const Lesions& lesions_;
  std::vector<Label> indices_;
  std::vector<double> voxels_;
};

}  // namespace voxseg
