// Most of a scan lies far from the organ. So the CPU clears each row, and visits only the part that
// can get anything else.
#include <algorithm>

#include "core/ops/apply.hpp"
#include "core/ops/atlas_posteriors/arithmetic.hpp"
#include "core/ops/point_block.hpp"

namespace voxseg {
namespace {

/// The part of a row within `steps` along x or along y of a voxel that is not 0.
std::pair<std::int32_t, std::int32_t> span_near(const std::uint8_t* volume, const Patch& patch,
                                                Site start, Site steps) {
  const std::uint8_t* own = volume + patch.index(start);
  const auto beside = [&](std::int32_t step) {
    const Site other = start + Site{0, step, 0};
    return patch.holds(other) ? volume + patch.index(other) : own;
  };
  const std::uint8_t* before = beside(-steps.y);
  const std::uint8_t* after = beside(steps.y);
  // They count from either end, so that 0 stands for none.
  std::int32_t from_start = 0;
  std::int32_t from_end = 0;
  for (std::int32_t x = 0; x < patch.size.x; ++x) {
    const std::int32_t is_set = (own[x] | before[x] | after[x]) != 0 ? -1 : 0;
    from_start = std::max(from_start, is_set & (x + 1));
    from_end = std::max(from_end, is_set & (patch.size.x - x));
  }
  if (from_start == 0) return {0, 0};
  return {std::max(patch.size.x - from_end - steps.x, 0),
          std::min(from_start + steps.x, patch.size.x)};
}

/// The voxels from `first` on go through each step in turn, so that those without branches become
/// vectors.
void weigh_block(const WeighLabels& op, const Patch& patch, Site first, std::int32_t count) {
  using Block = cpu::PointBlock;
  const auto site = [&](std::size_t i) { return first + Site{static_cast<std::int32_t>(i), 0, 0}; };
  Block positions;
  for (std::size_t i = 0; i < Block::kLanes; ++i)
    positions.set(i, op.affine(Float3::at(site(i) + patch.corner)));
  positions.displace(op.displacement);
  Block::Lanes<std::uint32_t> cells;
  for (std::size_t i = 0; i < Block::kLanes; ++i)
    cells[i] = op.atlas.lattice.around(positions[i]).nearest();
  Block::Lanes<std::uint32_t> lanes;
  std::size_t chosen = 0;
  for (std::int32_t i = 0; i < count; ++i) {
    if (op.may_be_inside(cells[i]) && op.is_wanted(patch, site(i))) lanes[chosen++] = i;
  }
  if (chosen == 0) return;

  Block::Lanes<float> biases;
  for (std::size_t i = 0; i < Block::kLanes; ++i) biases[i] = op.bias(patch, site(i));
  Block::Lanes<std::uint32_t> bins;
  for (const std::uint32_t i : std::span(lanes).first(chosen)) {
    const bool is_blank = op.samples.is_blank(patch, patch.index(site(i)));
    bins[i] = op.bin_of(is_blank, is_blank ? 0 : op.local_mean(patch, site(i)) / biases[i]);
  }
  for (const std::uint32_t i : std::span(lanes).first(chosen))
    op.weigh(patch, patch.index(site(i)), positions[i], bins[i]);
}

}  // namespace

void on_cpu(const WeighLabels& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    constexpr auto kLanes = static_cast<std::int32_t>(cpu::PointBlock::kLanes);
    const std::uint64_t row = patch.index(start);
    std::fill_n(op.inside + row, patch.size.x, 0);
    for (unsigned c = 0; c < kOutputClasses; ++c) {
      std::fill_n(op.priors + c * patch.plane + row, patch.size.x, 0);
      std::fill_n(op.likeliest + c * patch.plane + row, patch.size.x, 0);
    }
    const auto [begin, end] =
        span_near(op.mask != nullptr ? op.mask : patch.labels, patch, start, op.samples.steps);
    if (begin == end) return 0;
    // The compiler then drops the loops over the channels.
    WeighLabels copy = op;
    copy.samples.channels = 1;
    for (std::int32_t x = begin; x < end; x += kLanes)
      weigh_block(copy, patch, {x, start.y, start.z}, std::min(kLanes, end - x));
    return 0;
  });
}

void on_cpu(const MajorityMask& op, const Slab& slab) {
  for_rows(slab, [op, patch = slab.patch](Site start) {
    std::fill_n(op.mask + patch.index(start), patch.size.x, kOutside);
    const auto [begin, end] = span_near(op.inside, patch, start, op.steps);
    for (std::int32_t x = begin; x < end; ++x) op(patch, {x, start.y, start.z});
    return 0;
  });
}

}  // namespace voxseg
