#include "core/ops/filter/filter.hpp"

#include "core/ops/apply.hpp"

namespace voxseg {

void on_cpu(const Blur& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    // Along x, the first and the last voxel lack a neighbour.
    const Site step = op.step;
    const std::int32_t end = patch.size.x - step.x;
    op(patch, start);
    op(patch, start + Site{patch.size.x - 1, 0, 0});
    const Level* own = op.levels + patch.index(start);
    const auto row_at = [&](Site row) {
      return patch.holds(row) ? op.levels + patch.index(row) : own;
    };
    const Level* before = row_at(start + Site{0, -step.y, -step.z});
    const Level* after = row_at(start + Site{0, step.y, step.z});
    Level* __restrict blurred = op.blurred + patch.index(start);
    for (std::ptrdiff_t x = step.x; x < end; ++x)
      blurred[x] = Blur::mean_of(before[x - step.x], own[x], after[x + step.x]);
    return 0;
  });
}

void on_cpu(const SelectExceeded& op, const Slab& slab) {
  const auto word_at = [op, patch = slab.patch](Site site, Word word) {
    std::array<Level, kWordVoxels> highest{};
    for (const Site offset : std::span(op.offsets, op.offset_count)) {
      const Site other = site + offset;
      if (!patch.holds({0, other.y, other.z})) continue;
      const Level* row = op.levels + patch.index({0, other.y, other.z});
      const std::int32_t end = std::min<std::int32_t>(kWordVoxels, patch.size.x - other.x);
      for (std::int32_t i = std::max(-other.x, 0); i < end; ++i)
        highest[i] = std::max(highest[i], row[other.x + i]);
    }
    const Level* own = op.levels + patch.index(site);
    Word found = 0;
    for (; word != 0; word &= word - 1) {
      const int i = lowest_bit(word);
      found |= op.bit_of(own[i], std::max(own[i], highest[i])) << i;
    }
    return found;
  };
  for_rows(slab, [op, word_at, patch = slab.patch](Site site) {
    for (std::uint64_t i = op.word_of(patch, site); site.x < patch.size.x;
         site.x += kWordVoxels, ++i)
      op.selected[i] = op.bits[i] == 0 ? 0 : word_at(site, op.bits[i]);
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

Volume<Level> blurred(const Scan& scan, const Volume<Level>& levels, std::size_t axis) {
  Volume<Level> result = scan.make<Level>();
  scan.queue->run(scan.footprint({reads(levels), writes(result)}, axis > 0 ? 1 : 0),
                  [&](const Slab& slab) {
                    apply(Blur{slab[levels], along(axis, 1), slab[result]}, slab);
                  });
  return result;
}

Region exceeded_in(const Region& region, const Volume<Level>& levels, std::span<const Site> offsets,
                   Excess least) {
  const Scan& scan = region.scan();
  int reach = 0;
  for (const Site offset : offsets)
    reach = std::max({reach, std::abs(offset.y), std::abs(offset.z)});
  Region result(scan);
  scan.queue->run(
      scan.footprint({reads(region.bits()), reads(levels), writes(result.bits())}, reach),
      [&](const Slab& slab) {
        apply(
            SelectExceeded{own_words(slab), slab[region.bits()], slab[levels], slab.send(offsets),
                           static_cast<std::uint32_t>(offsets.size()), least, slab[result.bits()]},
            slab);
      });
  return result;
}

}  // namespace voxseg
