#include "core/ops/bias/bias.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

void divide_bias(const Scan& scan, std::span<const BiasPolynomial> fields) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Volume<float> samples(scan.samples.part(i));
    scan.queue->run(scan.footprint({updates(samples)}), [&](const Slab& slab) {
      apply(DivideBias{fields[i], slab[samples]}, slab);
    });
  }
}

Volume<float> draw_bias(const Scan& scan, std::span<const BiasPolynomial> fields) {
  Volume<float> all = scan.make<float>(fields.size());
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const Volume<float> factors(all.part(i));
    scan.queue->run(scan.footprint({writes(factors)}), [&](const Slab& slab) {
      apply(DrawBias{fields[i], slab[factors]}, slab);
    });
  }
  return all;
}

}  // namespace voxseg
