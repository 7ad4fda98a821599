#include "core/ops/distance/distance.hpp"

#include "core/ops/apply.hpp"
#include "core/ops/distance/envelope_stack.hpp"

namespace voxseg {
namespace {

static_assert(kMaxAxisVoxels <= std::size_t{1} << (32 - Parabola::kTagBits));

/// Neighbouring lines that the CPU copies together, so that it uses whole cache lines.
constexpr std::size_t kBundleLines = 16;

bool has_parabola(const Parabola* first, std::size_t count) {
  unsigned found = 0;
  for (std::size_t i = 0; i < count; ++i) found |= first[i].height != Parabola::kNone ? 1 : 0;
  return found != 0;
}

/// Where none is negative, a parabola of height 0 is the lowest at its own voxel, and hides all
/// that lie behind it. So such voxels stay as they are, and part the line into independent runs.
void envelop_line(const LowerEnvelope& op, EnvelopeStack& stack, Parabola* line) {
  if (!has_parabola(line, op.size)) return;
  unsigned negatives = 0;
  for (std::int32_t i = 0; i < op.size; ++i) negatives |= line[i].height < 0 ? 1 : 0;
  const bool has_runs = negatives == 0 && op.ceiling > 0;
  const auto stays = [&](std::int32_t i) { return has_runs && line[i].height == 0; };
  for (std::int32_t first = 0, last = 0; first < op.size; first = ++last) {
    if (stays(first)) continue;
    if (first > 0) stack.push(line[first - 1].with_apex(first - 1));
    for (; last < op.size; ++last) {
      if (line[last].height != Parabola::kNone) stack.push(line[last].with_apex(last));
      if (stays(last)) break;
    }
    stack.drain([&](Parabola lowest, std::int32_t begin, std::int32_t end) {
      for (std::int32_t i = std::max(begin, first); i < std::min(end, last); ++i) {
        const float height = lowest.height_at(i, op.weight);
        line[i] = {height < op.ceiling ? height : Parabola::kNone, lowest.tag % Parabola::kTags};
      }
    });
  }
}

/// Of `count` lines that lie side by side from `first`. `copy` has room for them.
void envelop_bundle(const LowerEnvelope& op, EnvelopeStack& stack, Parabola* first,
                    std::size_t count, std::size_t stride, Parabola* copy) {
  const auto size = static_cast<std::size_t>(op.size);
  std::size_t start = 0;
  while (start < size && !has_parabola(first + start * stride, count)) ++start;
  if (start == size) return;
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t line = 0; line < count; ++line)
      copy[line * size + i] = first[i * stride + line];
  }
  for (std::size_t line = 0; line < count; ++line) envelop_line(op, stack, copy + line * size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t line = 0; line < count; ++line)
      first[i * stride + line] = copy[line * size + i];
  }
}

void envelop_along(const Scan& scan, const Volume<Parabola>& parabolas, int axis, double step,
                   float ceiling) {
  const std::size_t size = scan.grid.extent.axes()[axis];
  Footprint footprint = scan.footprint({updates(parabolas)});
  footprint.reads_labels = false;
  if (size * EnvelopeLine::kStepsPerVoxel > LowerEnvelope::kSteps)
    footprint.scratch_bytes = scan.grid.extent.voxels() / size * sizeof(LineCursor);
  // No halo is wide enough for a line, so lines that slabs would cut stay on the host.
  const Box first = scan.queue->slabs_for(footprint).front();
  footprint.is_sparse = axis > 0 && (axis == 1 ? first.y : first.z).size() < size;
  scan.queue->run(footprint, [&](const Slab& slab) {
    const std::size_t lines = slab.own.rows() * slab.extent.x / size;
    const auto all = static_cast<std::int32_t>(size * EnvelopeLine::kStepsPerVoxel);
    const std::int32_t steps = slab.stream != nullptr ? std::min(all, LowerEnvelope::kSteps) : all;
    LineCursor* cursors = steps < all ? slab.zeros<LineCursor>(lines) : nullptr;
    for (std::int32_t taken = 0; taken < all; taken += steps) {
      apply(LowerEnvelope{{lines},
                          slab[parabolas],
                          axis,
                          static_cast<std::int32_t>(size),
                          step * step,
                          ceiling,
                          steps,
                          cursors},
            slab);
    }
  });
}

}  // namespace

void on_cpu(const LowerEnvelope& op, const Slab& slab) {
  const auto size = static_cast<std::size_t>(op.size);
  const std::size_t width = slab.extent.x;
  const std::size_t lines = kBundleLines * divide_up(kVoxelsPerPiece, kBundleLines * size);
  for_pieces(op.items, lines, [&](Range piece) {
    std::vector<Parabola> copy(op.axis == 0 ? 0 : std::min(kBundleLines, width) * size);
    EnvelopeStack stack(size, op.weight);
    cpu::run_with(slab.instructions, [&] {
      for (std::size_t line = piece.begin, count = 1; line < piece.end; line += count) {
        Parabola* first = op.first_of(slab.patch, line);
        if (op.axis == 0) {
          envelop_line(op, stack, first);
          continue;
        }
        count = std::min({kBundleLines, piece.end - line, width - line % width});
        envelop_bundle(op, stack, first, count, op.stride(slab.patch), copy.data());
      }
    });
  });
}

VoxelSteps::VoxelSteps(const Grid& grid) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent.axes()[axis] == 1) continue;
    along[axis] = grid.spacing()[axis];
    unit_mm = std::min(unit_mm, along[axis]);
  }
  if (grid.extent.voxels() == 1) unit_mm = 1;
  for (double& step : along) step /= unit_mm;
}

void take_lower_envelope(const Scan& scan, const Volume<Parabola>& parabolas, float ceiling) {
  const VoxelSteps steps(scan.grid);
  for (int axis = 0; axis < 3; ++axis) {
    if (steps.along[axis] > 0) envelop_along(scan, parabolas, axis, steps.along[axis], ceiling);
  }
}

Volume<float> distances_to(const Region& region) {
  const Scan& scan = region.scan();
  const Volume<Parabola> parabolas = scan.make<Parabola>();
  scan.queue->run(scan.footprint({reads(region.bits()), writes(parabolas)}), [&](const Slab& slab) {
    apply(SeedRegion{own_words(slab), slab[region.bits()], slab[parabolas]}, slab);
  });
  take_lower_envelope(scan, parabolas);
  Volume<float> distances = scan.make<float>();
  const auto unit_mm = static_cast<float>(VoxelSteps(scan.grid).unit_mm);
  scan.queue->run(scan.footprint({reads(parabolas), writes(distances)}), [&](const Slab& slab) {
    apply(RootOfHeights{slab[parabolas], unit_mm, slab[distances]}, slab);
  });
  return distances;
}

}  // namespace voxseg
