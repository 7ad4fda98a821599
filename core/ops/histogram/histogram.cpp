#include "core/ops/histogram/histogram.hpp"

#include <array>

#include "core/ops/apply.hpp"
#include "core/ops/histogram/arithmetic.hpp"
#include "core/ops/passes/lanes.hpp"

namespace voxseg {

void on_cpu(const CountCodes& op, const Slab& slab) {
  const std::size_t voxels = slab.extent.voxels();
  for_pieces(voxels, std::max(coarse_piece_size(voxels, 32), 32 * kAllCodes), [&](Range piece) {
    const Label* labels = slab.patch.labels;
    const std::uint16_t* codes = op.codes;
    // In a run of one code each count would wait for the last, so voxels take turns at several.
    std::vector<std::array<std::uint32_t, 4>> counts(kAllCodes);
    cpu::for_occupied(labels, piece, [&](Range stretch) {
      for (std::size_t i = stretch.begin; i < stretch.end; ++i)
        counts[codes[i]][i % 4] += labels[i] != kOutside ? 1 : 0;
    });
    for (std::size_t code = 0; code < kAllCodes; ++code) {
      const auto [a, b, c, d] = counts[code];
      add_shared(&op.counts[code], std::int64_t{a} + b + c + d);
    }
  });
}

std::vector<std::int64_t> count_codes(const Scan& scan, const Volume<std::uint16_t>& codes) {
  std::vector<std::int64_t> counts(kAllCodes);
  scan.queue->run(scan.footprint({reads(codes)}), [&](const Slab& slab) {
    apply(CountCodes{slab[codes], counts.data()}, slab);
  });
  return counts;
}

}  // namespace voxseg
