#include "core/recipes/plain/classify.hpp"

#include "core/ops/lookup/lookup.hpp"

namespace voxseg {

Demand demand_to_classify(const Image& image, const Model& model) {
  // Codes and their floats, labels, and indices and labels of 16 bits.
  const std::size_t voxel_bytes = 2 + sizeof(float) * image.channels() + 1 + 4;
  const LookupTable shape = lookup_shape(model);
  return {image.grid.extent, voxel_bytes, lookup_scratch_bytes(shape)};
}

Segmentation classify(const Scan& scan, Image& image, Model model, bool keeps_sample,
                      StageLog stages) {
  Segmentation result;
  result.model = std::move(model);
  const LookupTerms lookup(result.model, scan.calibrations);
  const std::size_t classes = result.model.classes.size();
  AnyVolume indices = scan.labels;
  if (classes < 2 || classes > kMaxClasses || lookup.table().has_anchors) {
    indices = look_up(scan.has_floats() ? scan : in_floats(scan), lookup.table());
    result.classes = summarise_table(scan, image, Volume<std::uint16_t>(indices), result.model);
  } else {
    // This is the pass that ends EM, so that a saved model gives its labels again, bit for bit.
    VoxelPasses(scan, std::vector(scan.channels(), Window{-1e36F, 1e36F}))
        .assign(ClassTerms(result.model, scan.calibrations, Weights::included));
    result.classes = summarise(scan, indices, result.model);
  }
  if (keeps_sample) result.sample = sample_for_preview(scan);
  take_labels(scan, indices, image, result);
  stages.end("classify");
  result.stages = std::move(stages);
  return result;
}

}  // namespace voxseg
