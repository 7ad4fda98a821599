#include "core/ops/spikes/spikes.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/spikes/arithmetic.hpp"

namespace voxseg {
namespace {

template <class T>
AnyVolume despike_each(const Scan& scan, std::span<const float> margins) {
  Volume<T> all = scan.make<T>(scan.channels());
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const Volume<T> from(scan.samples.part(i));
    const Volume<T> to(all.part(i));
    scan.queue->run(scan.footprint({reads(from), writes(to)}, 1), [&](const Slab& slab) {
      apply(Despike<T>{slab[from], margins[i], slab[to]}, slab);
    });
  }
  return all;
}

}  // namespace

Scan despiked(Scan scan, std::span<const float> margins) {
  scan.samples = scan.has_floats() ? despike_each<float>(scan, margins)
                                   : despike_each<std::uint16_t>(scan, margins);
  return scan;
}

}  // namespace voxseg
