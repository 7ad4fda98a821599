#include "core/ops/posteriors/posteriors.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/posteriors/arithmetic.hpp"

namespace voxseg {

PosteriorVolumes find_posteriors(const VoxelPasses& voxels, const TermTable& terms,
                                 const SweepRule& rule, const Volume<Label>& final_labels,
                                 std::span<const std::uint8_t> places) {
  const Scan& scan = voxels.scan();
  PosteriorVolumes maps{scan.make<float>(),
                        scan.make<float>(places.size() - std::ranges::count(places, kNoPlace))};
  const Footprint footprint = voxels.footprint(
      {reads(final_labels), writes(maps.uncertainty), writes(maps.posteriors)}, Posteriors::kReach);
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(Posteriors{voxels.costs(slab, slab.send(terms)), rule, slab[final_labels],
                     slab.send(places), slab[maps.uncertainty], slab[maps.posteriors]},
          slab);
  });
  return maps;
}

}  // namespace voxseg
