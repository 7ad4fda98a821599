#include "core/ops/rims/rims.hpp"

#include <bit>
#include <cstring>

#include "core/ops/apply.hpp"
#include "core/ops/passes/lanes.hpp"
#include "core/ops/rims/arithmetic.hpp"

namespace voxseg {
namespace {

using cpu::Lanes;
using cpu::UsedLanes;

/// Calls `visit(first site, voxels, labels)` for each block of the row that has a voxel inside.
template <class Visit>
void for_occupied_blocks(const Patch& patch, Site start, const Visit& visit) {
  for (; start.x < patch.size.x; start.x += cpu::kBlockVoxels) {
    const auto count = std::min<std::size_t>(cpu::kBlockVoxels, patch.size.x - start.x);
    Lanes<Label> own;
    cpu::load_labels(patch.labels + patch.index(start), count, own);
    Label any = kOutside;
    for (const std::size_t i : UsedLanes(count)) any |= own[i];
    if (any != kOutside) visit(start, count, own);
  }
}

/// For each of a block's voxels, the first other label within `room` steps, or else its own. Beyond
/// a row's end it may take another row's, which can only let more voxels through.
Lanes<Label> labels_beyond(const Patch& patch, Site start, UsedLanes lanes, const Lanes<Label>& own,
                           Site step, int room) {
  Lanes<Label> found;
  Lanes<Label> padded;
  for (const std::size_t i : lanes) found[i] = own[i];
  for (; room > 0; --room) {
    const Site other = start + Site{room * step.x, room * step.y, room * step.z};
    if (!patch.holds({0, other.y, other.z})) continue;
    const Label* near = padded.data();
    if (const std::uint64_t first = patch.index(other);
        first < patch.plane && lanes.size() <= patch.plane - first) {
      near = patch.labels + first;
    } else {
      // Whole vectors would reach beyond the volume.
      for (const std::size_t i : lanes)
        padded[i] = patch.label(other + Site{static_cast<std::int32_t>(i), 0, 0});
    }
    for (const std::size_t i : lanes) {
      const Label label = near[i];
      const Label farther = found[i];
      found[i] = label != own[i] ? label : farther;
    }
  }
  return found;
}

/// The balance of DissolveRims, a row of the cube at a time. The rows must hold eight voxels from
/// the cube's start.
int balance_around(const DissolveRims& op, const Patch& patch, Site site) {
  static_assert(std::endian::native == std::endian::little);
  constexpr int kReach = DissolveRims::kReach;
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  // The top bits of those of the cube's bytes that are 0.
  const auto zeros_in = [](std::uint64_t bytes) {
    constexpr std::uint64_t kTops = 0x80 * kEachByte >> 8 * (7 - 2 * kReach);
    return ~(((bytes & 0x7F * kEachByte) + 0x7F * kEachByte) | bytes) & kTops;
  };
  const std::uint64_t own = patch.labels[patch.index(site)] * kEachByte;
  int alike = 0;
  int unmarked = 0;
  for (int z = std::max(site.z - kReach, 0); z <= std::min(site.z + kReach, patch.size.z - 1);
       ++z) {
    for (int y = std::max(site.y - kReach, 0); y <= std::min(site.y + kReach, patch.size.y - 1);
         ++y) {
      const std::uint64_t index = patch.index({site.x - kReach, y, z});
      std::uint64_t labels = 0;
      std::uint64_t marks = 0;
      std::memcpy(&labels, patch.labels + index, sizeof(labels));
      std::memcpy(&marks, op.marks + index, sizeof(marks));
      alike += std::popcount(zeros_in(labels ^ own));
      unmarked += std::popcount(zeros_in((labels ^ own) | marks));
    }
  }
  return alike - unmarked - DissolveRims::kOdds * unmarked;
}

}  // namespace

// Only a voxel between two other labels can be in a layer. Few are, and SIMD finds them.
void on_cpu(const FindLayers& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site row) {
    std::fill_n(op.marks + patch.index(row), patch.size.x, kOutside);
    for_occupied_blocks(patch, row, [&](Site start, std::size_t count, const Lanes<Label>& own) {
      const UsedLanes lanes(count);
      Lanes<std::uint8_t> is_between{};
      for (const auto& [step, room] : {std::pair(Site{1, 0, 0}, op.thickest.x),
                                       {Site{0, 1, 0}, op.thickest.y},
                                       {Site{0, 0, 1}, op.thickest.z}}) {
        const auto a = labels_beyond(patch, start, lanes, own, step, room);
        const auto b = labels_beyond(patch, start, lanes, own, {-step.x, -step.y, -step.z}, room);
        for (const std::size_t i : lanes)
          is_between[i] |= static_cast<std::uint8_t>(op.are_three(own[i], a[i], b[i]));
      }
      cpu::for_flagged(lanes, is_between, [&](std::size_t i) {
        op(patch, start + Site{static_cast<std::int32_t>(i), 0, 0});
      });
    });
    return 0;
  });
}

void on_cpu(const DissolveRims& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site row) {
    std::copy_n(patch.labels + patch.index(row), patch.size.x, op.dissolved + patch.index(row));
    for_occupied_blocks(patch, row, [&](Site start, std::size_t count, const Lanes<Label>& own) {
      const UsedLanes lanes(count);
      Lanes<Label> offered;
      cpu::load_labels(op.marks + patch.index(start), count, offered);
      Lanes<std::uint8_t> is_marked;
      for (const std::size_t i : lanes)
        is_marked[i] = static_cast<std::uint8_t>((offered[i] != kOutside) & (own[i] != kOutside));
      cpu::for_flagged(lanes, is_marked, [&](std::size_t i) {
        const Site site = start + Site{static_cast<std::int32_t>(i), 0, 0};
        const std::int32_t first = site.x - DissolveRims::kReach;
        if (first < 0 || first + 8 > patch.size.x) return op(patch, site);
        if (balance_around(op, patch, site) > 0) op.dissolved[patch.index(site)] = offered[i];
      });
    });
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
