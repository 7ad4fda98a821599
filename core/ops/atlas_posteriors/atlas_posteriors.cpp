#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

AtlasPosteriors weigh_labels(const Scan& scan, const PlacedAtlas& atlas,
                             const BinnedLikelihoods& binned, const LabelRules& rules,
                             const LabelledVoxels& voxels) {
  AtlasPosteriors found{
      scan.make<std::uint8_t>(),
      {scan.make<std::uint8_t>(kOutputClasses), scan.make<std::uint8_t>(kOutputClasses)}};
  const Table<const std::uint8_t> nearest = scan.queue->share(std::span(rules.nearest.labels));
  const Table<const std::uint32_t> inside_cells = scan.queue->share(std::span(rules.inside_cells));
  const Table<const std::uint16_t> labels = scan.queue->share(atlas.labels->words());
  const Footprint footprint = scan.footprint(
      {reads(scan.samples), reads(voxels.mask), reads(voxels.ignored), writes(found.inside),
       writes(found.classes.priors), writes(found.classes.likeliest)},
      neighbour_reach(scan.grid));
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(WeighLabels{local_samples(scan, slab, Neighbours::near),
                      binned.field,
                      send_tree(slab, binned.splits),
                      slab.send(binned.likelihoods),
                      FloatAffine::of(atlas.from_indices),
                      atlas.displacement.view(),
                      atlas.fine.cells(),
                      reinterpret_cast<const std::uint8_t*>(labels.data()),
                      slab.send<LabelRole>(rules.roles),
                      inside_cells.data(),
                      rules.nearest.lattice,
                      nearest.data(),
                      rules.blurred_lattice,
                      voxels.keeps_margin ? nullptr : slab.send<float>(rules.in_organ),
                      rules.mask_rule,
                      voxels.fills_blanks,
                      slab[voxels.mask],
                      slab[voxels.ignored],
                      slab[found.inside],
                      slab[found.classes.priors],
                      slab[found.classes.likeliest]},
          slab);
  });
  return found;
}

Volume<Label> majority_mask(const Scan& scan, const Volume<std::uint8_t>& inside,
                            bool fills_blanks) {
  Volume<Label> mask = scan.make<Label>();
  const auto codes = fills_blanks && !scan.has_floats() ? Volume<std::uint16_t>(scan.samples)
                                                        : Volume<std::uint16_t>();
  const auto zero = static_cast<std::uint16_t>(
      std::clamp(std::rint(scan.calibrations[0].zero()), 0.0F, 65535.0F));
  const Footprint footprint =
      scan.footprint({updates(codes), reads(inside), writes(mask)}, neighbour_reach(scan.grid));
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(MajorityMask{neighbour_steps(scan.grid, Neighbours::near), slab[inside], fills_blanks,
                       slab[codes], zero, slab[mask]},
          slab);
  });
  return mask;
}

Volume<Label> choose_structures(const Scan& scan, const Volume<std::uint8_t>& likeliest,
                                std::span<const Label> structures) {
  Volume<Label> chosen = scan.make<Label>();
  scan.queue->run(scan.footprint({reads(likeliest), writes(chosen)}), [&](const Slab& slab) {
    apply(ChooseStructures{slab[likeliest], slab.send(structures), slab[chosen]}, slab);
  });
  return chosen;
}

}  // namespace voxseg
