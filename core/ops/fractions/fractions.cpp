#include "core/ops/fractions/fractions.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/fractions/arithmetic.hpp"

namespace voxseg {

Mixes find_mixes(const Scan& scan, std::span<const Window> windows, const TermTable& pure,
                 NeighbourWeights weights, bool has_lone_classes) {
  Mixes mixes{scan.make<Label>(), scan.make<Label>(), scan.make<float>()};
  const Footprint footprint = scan.footprint(
      {reads(scan.samples), writes(mixes.bases), writes(mixes.partners), writes(mixes.parts)},
      Fractions::kReach);
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(Fractions{{scan.clamped(slab, windows), slab.send(pure)},
                    weights,
                    has_lone_classes,
                    slab[mixes.bases],
                    slab[mixes.partners],
                    slab[mixes.parts]},
          slab);
  });
  return mixes;
}

Volume<float> fractions_of(const Scan& scan, const Mixes& mixes,
                           std::span<const std::uint8_t> places) {
  Volume<float> fractions = scan.make<float>(places.size() - std::ranges::count(places, kNoPlace));
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (places[k] == kNoPlace) continue;
    const Volume<float> own(fractions.part(places[k]));
    Footprint footprint = scan.footprint(
        {reads(mixes.bases), reads(mixes.partners), reads(mixes.parts), writes(own)});
    footprint.reads_labels = false;
    scan.queue->run(footprint, [&](const Slab& slab) {
      apply(SpreadFraction{slab[mixes.bases], slab[mixes.partners], slab[mixes.parts],
                           static_cast<Label>(k + 1), slab[own]},
            slab);
    });
  }
  return fractions;
}

}  // namespace voxseg
