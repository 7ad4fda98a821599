#include "core/ops/rims/rims.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/rims/arithmetic.hpp"

namespace voxseg {

Volume<Label> find_layers(const Scan& scan, std::span<const Window> windows, const TermTable& pure,
                          Site thickest, Label last) {
  Volume<Label> marks = scan.make<Label>();
  scan.queue->run(
      scan.footprint({reads(scan.samples), writes(marks)}, FindLayers::kReach),
      [&](const Slab& slab) {
        apply(
            FindLayers{{scan.clamped(slab, windows), slab.send(pure)}, thickest, last, slab[marks]},
            slab);
      });
  return marks;
}

Volume<Label> dissolve_layers(const Scan& scan, const Volume<Label>& marks) {
  Volume<Label> labels = scan.make<Label>();
  scan.queue->run(scan.footprint({reads(marks), writes(labels)}, DissolveRims::kReach),
                  [&](const Slab& slab) {
                    apply(DissolveRims{slab[marks], slab[labels]}, slab);
                  });
  return labels;
}

}  // namespace voxseg
