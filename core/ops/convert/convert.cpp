#include "core/ops/convert/convert.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

Scan in_floats(Scan scan) {
  const Volume<float> floats = scan.make<float>(scan.channels());
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const AnyVolume from = scan.samples.part(i);
    const Volume<float> to(floats.part(i));
    scan.queue->run(scan.footprint({reads(from), writes(to)}), [&](const Slab& slab) {
      apply(ToFloats{slab.samples(from), slab[to]}, slab);
    });
  }
  scan.samples = floats;
  return scan;
}

void to_values(const Scan& scan) {
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const Volume<float> floats(scan.samples.part(i));
    scan.queue->run(scan.footprint({updates(floats)}), [&](const Slab& slab) {
      apply(ToValues{slab[floats], scan.calibrations[i].offset, scan.calibrations[i].scale}, slab);
    });
  }
}

void relabel(const Scan& scan, const AnyVolume& from, std::span<const std::uint16_t> table,
             const AnyVolume& to) {
  scan.queue->run(scan.footprint({reads(from), writes(to)}), [&](const Slab& slab) {
    const auto into = [&]<class To>(const Volume<To>& own) {
      apply(Relabel<To>{slab.indices(from), slab.send(table), slab[own]}, slab);
    };
    to.voxel_bytes() == 1 ? into(Volume<Label>(to)) : into(Volume<std::uint16_t>(to));
  });
}

}  // namespace voxseg
