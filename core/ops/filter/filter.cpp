#include "core/ops/filter/filter.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

template <class Rule>
void on_cpu(const Filter<Rule>& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    const std::int32_t width = patch.size.x;
    const Level* __restrict own = op.levels + patch.index(start);
    Level* __restrict held = op.filtered + patch.index(start);
    std::fill_n(held, width, 0);
    for (const auto [offset, weight] : std::span(op.taps, op.tap_count)) {
      const Site row = start + Site{0, offset.y, offset.z};
      const std::int32_t begin = patch.holds(row) ? std::clamp(-offset.x, 0, width) : width;
      const std::int32_t end = std::clamp(width - offset.x, begin, width);
      const Level* __restrict others = begin < end ? op.levels + patch.index(row) : own;
      for (std::int32_t x = 0; x < begin; ++x) held[x] = Rule::add(held[x], own[x], own[x], weight);
      for (std::int32_t x = begin; x < end; ++x) {
        const Level other = others[x + offset.x];
        const Level centre = own[x];
        held[x] = Rule::add(held[x], centre, other != 0 ? other : centre, weight);
      }
      for (std::int32_t x = end; x < width; ++x)
        held[x] = Rule::add(held[x], own[x], own[x], weight);
    }
    for (std::int32_t x = 0; x < width; ++x) held[x] = op.rule.finish(held[x], own[x]);
    return 0;
  });
}

Volume<Level> levels_of(const Scan& scan, double zero, int label_step) {
  const Calibration calibration = scan.calibrations.front();
  const AnyVolume first = scan.samples.part(0);
  Volume<Level> levels = scan.make<Level>();
  scan.queue->run(scan.footprint({reads(first), writes(levels)}), [&](const Slab& slab) {
    apply(ToLevels{slab.samples(first), static_cast<float>(calibration.offset + zero),
                   static_cast<float>(calibration.scale), label_step, slab[levels]},
          slab);
  });
  return levels;
}

template <class Rule>
Volume<Level> filtered(const Scan& scan, const Volume<Level>& levels, Rule rule,
                       std::span<const Tap<Level>> taps) {
  int reach = 0;
  for (const Tap<Level>& tap : taps) reach = std::max({reach, tap.offset.y, tap.offset.z});
  Volume<Level> result = scan.make<Level>();
  scan.queue->run(scan.footprint({reads(levels), writes(result)}, reach), [&](const Slab& slab) {
    apply(Filter<Rule>{rule, slab[levels], slab.send(taps), static_cast<std::uint32_t>(taps.size()),
                       slab[result]},
          slab);
  });
  return result;
}

template Volume<Level> filtered(const Scan&, const Volume<Level>&, Blur,
                                std::span<const Tap<Level>>);
template Volume<Level> filtered(const Scan&, const Volume<Level>&, Contrast,
                                std::span<const Tap<Level>>);

}  // namespace voxseg
