#include "core/ops/atlas_priors/atlas_priors.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

AtlasPosition position_in(const PlacedAtlas& atlas) {
  return {FloatAffine::of(atlas.from_indices), atlas.displacement.view()};
}

}  // namespace

Volume<Label> near_organ(const Scan& scan, const PlacedAtlas& atlas, const LabelClasses& classes) {
  std::vector<float> in_organ(classes.output_classes.size());
  std::ranges::transform(classes.output_classes, in_organ.begin(),
                         [](Label own) { return own > 0 ? 1.0F : 0.0F; });
  Volume<Label> mask = scan.make<Label>();
  scan.queue->run(scan.footprint({writes(mask)}), [&](const Slab& slab) {
    apply(NearOrgan{position_in(atlas), atlas.blurred.cells(), slab.send<float>(in_organ),
                    slab[mask]},
          slab);
  });
  return mask;
}

Volume<PriorCode> class_priors(const Scan& scan, const PlacedAtlas& atlas,
                               const LabelClasses& classes, PriorSmoothing smoothing,
                               std::span<const float> component_bits) {
  Volume<PriorCode> priors = scan.make<PriorCode>(classes.classes() + component_bits.size());
  const Table<const std::uint16_t> labels = scan.queue->share(atlas.labels->words());
  scan.queue->run(scan.footprint({writes(priors)}), [&](const Slab& slab) {
    apply(ClassPriors{position_in(atlas), atlas.fine.cells(), atlas.labels->view(labels.data()),
                      slab.send<LabelClass>(classes.labels), atlas.blurred.cells(),
                      slab.send<Label>(classes.output_classes),
                      slab.send<float>(classes.class_weights), smoothing.blur, smoothing.floor,
                      static_cast<std::uint32_t>(classes.classes()), slab.send(component_bits),
                      static_cast<std::uint32_t>(component_bits.size()), slab[priors]},
          slab);
  });
  return priors;
}

Volume<std::uint16_t> likeliest_structures(const Scan& scan, const PlacedAtlas& atlas,
                                           const LabelClasses& classes) {
  Volume<std::uint16_t> chosen = scan.make<std::uint16_t>();
  const Table<const std::uint16_t> labels = scan.queue->share(atlas.labels->words());
  scan.queue->run(scan.footprint({writes(chosen)}), [&](const Slab& slab) {
    apply(LikeliestStructures{position_in(atlas), atlas.fine.cells(),
                              atlas.labels->view(labels.data()),
                              slab.send<LabelClass>(classes.labels),
                              slab.send<std::uint16_t>(classes.fallbacks), slab[chosen]},
          slab);
  });
  return chosen;
}

}  // namespace voxseg
