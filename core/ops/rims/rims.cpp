#include "core/ops/rims/rims.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/rims/arithmetic.hpp"

namespace voxseg {
namespace {

/// A row is searched in pieces, so that its flags fit on the stack. This is a CT's usual width.
constexpr std::int32_t kFlaggedVoxels = 512;
using Flags = std::array<std::uint8_t, kFlaggedVoxels>;

/// For so many voxels of a row, whether another label lies within `room` steps.
Flags meets_other(const Patch& patch, Site start, std::int32_t count, Site step, int room) {
  Flags flags{};
  const Label* own = patch.labels + patch.index(start);
  for (Site offset = step; room > 0; --room, offset = offset + step) {
    const Site other = start + offset;
    if (!patch.holds({0, other.y, other.z})) break;
    const Label* row = patch.labels + patch.index({0, other.y, other.z});
    const std::int32_t end = std::min(count, patch.size.x - other.x);
    for (std::int32_t i = std::max(-other.x, 0); i < end; ++i)
      flags[i] |= row[other.x + i] != own[i] ? 1 : 0;
  }
  return flags;
}

}  // namespace

// Only a voxel with other labels on both sides can be in a layer. Few are, and SIMD finds them.
void on_cpu(const FindLayers& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    for (; start.x < patch.size.x; start.x += kFlaggedVoxels) {
      const std::int32_t count = std::min(kFlaggedVoxels, patch.size.x - start.x);
      Flags is_thin{};
      for (const auto& [step, room] : {std::pair(Site{1, 0, 0}, op.thickest.x),
                                       {Site{0, 1, 0}, op.thickest.y},
                                       {Site{0, 0, 1}, op.thickest.z}}) {
        const Flags ahead = meets_other(patch, start, count, step, room);
        const Flags behind = meets_other(patch, start, count, {-step.x, -step.y, -step.z}, room);
        for (std::int32_t i = 0; i < kFlaggedVoxels; ++i)
          is_thin[i] |= std::min(ahead[i], behind[i]);
      }
      std::fill_n(op.marks + patch.index(start), count, kOutside);
      for (std::int32_t i = 0; i < count; ++i) {
        if (is_thin[i] != 0) op(patch, start + Site{i, 0, 0});
      }
    }
    return 0;
  });
}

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
