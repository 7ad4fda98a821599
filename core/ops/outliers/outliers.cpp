#include "core/ops/outliers/outliers.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/outliers/arithmetic.hpp"

namespace voxseg {

std::uint64_t label_outliers(const Scan& scan, std::span<const Window> windows, Label darkest,
                             Label brightest) {
  const Footprint footprint = scan.footprint({reads(scan.samples), updates(scan.labels)}, 0, 1);
  return scan.queue->run(footprint, [&](const Slab& slab) {
    if (windows.size() > 1) return apply(CountOutliers{scan.clamped(slab, windows)}, slab);
    apply(LabelOutliers{slab.samples(scan.samples), windows[0], darkest, brightest,
                        slab[scan.labels]},
          slab);
  })[0];
}

}  // namespace voxseg
