#include "core/recipes/plain/classify.hpp"

#include "core/ops/lookup/lookup.hpp"

namespace voxseg {

Demand demand_to_classify(const Image& image, const Model& model) {
  // Codes and their floats, labels, and indices and labels of 16 bits.
  const std::size_t voxel_bytes = 2 + sizeof(float) * image.channels() + 1 + 4;
  const LookupTable shape = lookup_shape(model);
  return {image.grid.extent, voxel_bytes, lookup_scratch_bytes(shape)};
}

Segmentation classify(const Scan& scan, Image& image, const Model& model, bool is_shown,
                      StageLog stages) {
  Segmentation result;
  const LookupTerms lookup(model, scan.calibrations);
  const std::size_t classes = model.classes.size();
  AnyVolume indices = scan.labels;
  if (classes < 2 || classes > kMaxClasses || lookup.table().has_anchors) {
    indices = look_up(scan.has_floats() ? scan : in_floats(scan), lookup.table());
    result.classes = summarise_table(scan, image, Volume<std::uint16_t>(indices), model);
  } else {
    // This is the pass that ends EM, so that a saved model gives its labels again, bit for bit.
    VoxelPasses(scan, std::vector(scan.channels(), Window{-1e36F, 1e36F}))
        .assign(ClassTerms(model, scan.calibrations, Weights::included));
    result.classes = summarise(scan, indices, model);
  }
  if (is_shown) {
    result.sample = sample_for_preview(scan);
    result.model = model;
  }
  take_labels(scan, indices, image, result);
  stages.end("classify");
  result.stages = std::move(stages);
  return result;
}

}  // namespace voxseg
