#include "core/ops/fractions/fractions.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/fractions/arithmetic.hpp"

namespace voxseg {

Volume<float> find_fractions(const Scan& scan, std::span<const Window> windows,
                             const TermTable& pure, NeighbourWeights weights,
                             std::span<const std::uint8_t> places) {
  Volume<float> fractions = scan.make<float>(places.size() - std::ranges::count(places, kNoPlace));
  scan.queue->run(scan.footprint({reads(scan.samples), writes(fractions)}, Fractions::kReach),
                  [&](const Slab& slab) {
                    apply(Fractions{{scan.clamped(slab, windows), slab.send(pure)},
                                    weights,
                                    slab.send(places),
                                    slab[fractions]},
                          slab);
                  });
  return fractions;
}

}  // namespace voxseg
