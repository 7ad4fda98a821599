#include "core/ops/thickness/ball_lists.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/parallel.hpp"
#include "core/base/strided_copy.hpp"
#include "core/ops/distance/envelope_stack.hpp"

namespace voxseg {
namespace {

/// Empties the stack, and calls `visit(index, height, tag)` wherever its envelope is negative.
template <class Visit>
void drain_negatives(EnvelopeStack& stack, const Visit& visit) {
  stack.drain(
      [&, weight = stack.weight()](Parabola parabola, std::int32_t index, std::int32_t end) {
        if (parabola.height_at(index, weight) >= 0) {
          // It may be the lowest far before its roots, so these are sought from its apex.
          index = std::clamp(parabola.apex(), index, end - 1);
          while (parabola.height_at(index, weight) < 0) --index;
          ++index;
        }
        for (; index < end; ++index) {
          const float height = parabola.height_at(index, weight);
          if (height >= 0) break;
          visit(index, height, parabola.tag % Parabola::kTags);
        }
      });
}

struct ListedBall {
  /// Its apex is its x.
  Parabola parabola;
  std::int32_t y;
};

/// A slice's balls of each band, in the order of their voxels. Those of the first band cover only
/// their centres, so they are not listed, but give the first `thickness`.
std::vector<std::vector<ListedBall>> list_balls(const InscribedBall* balls, const Extent& extent,
                                                std::span<const BallBand> bands, double unit_mm,
                                                float* thickness) {
  const BallBand first = bands.front();
  std::transform(balls, balls + extent.x * extent.y, thickness,
                 [first, mm_per_tag = first.mm_per_tag(unit_mm)](InscribedBall ball) {
                   const float diameter =
                       CoverVoxels::diameter_of(ball.paraboloid(first.tags_per_unit()), mm_per_tag);
                   return ball.squared_radius <= first.high ? diameter : 0;
                 });
  std::vector<std::vector<ListedBall>> lists;
  for (std::int32_t y = 0; std::cmp_less(y, extent.y); ++y) {
    for (std::int32_t x = 0; std::cmp_less(x, extent.x); ++x, ++balls) {
      if (balls->squared_radius <= first.high) continue;
      const auto band = static_cast<std::size_t>(
          std::ranges::lower_bound(bands, balls->squared_radius, {}, &BallBand::high) -
          bands.begin());
      lists.resize(std::max(lists.size(), band + 1));
      lists[band].push_back({balls->paraboloid(bands[band].tags_per_unit()).with_apex(x), y});
    }
  }
  return lists;
}

/// What a slice's balls cover in it, with y running fastest. A parabola's apex is its y.
struct CoveredSlice {
  std::vector<Parabola> parabolas;
  /// The first for each x, and their number; or empty.
  std::vector<std::size_t> starts;

  [[nodiscard]] std::span<const Parabola> at(std::size_t x) const {
    if (starts.empty()) return {};
    return std::span(parabolas).subspan(starts[x], starts[x + 1] - starts[x]);
  }
};

/// There is a stack along y for each x.
void cover_slice(std::span<const ListedBall> balls, EnvelopeStack& row,
                 std::span<EnvelopeStack> columns, CoveredSlice& slice) {
  for (std::size_t i = 0; i < balls.size(); ++i) {
    row.push(balls[i].parabola);
    const std::int32_t y = balls[i].y;
    if (i + 1 < balls.size() && balls[i + 1].y == y) continue;
    drain_negatives(row, [&](std::int32_t x, float height, std::uint32_t tag) {
      columns[x].push(Parabola{height, tag}.with_apex(y));
    });
  }
  slice.parabolas.clear();
  slice.starts = {0};
  for (EnvelopeStack& column : columns) {
    drain_negatives(column, [&](std::int32_t y, float height, std::uint32_t tag) {
      slice.parabolas.push_back(Parabola{height, tag}.with_apex(y));
    });
    slice.starts.push_back(slice.parabolas.size());
  }
}

/// Of the voxels with this x, in which z runs fastest. There is a stack along z for each y.
void cover_plane(std::span<const CoveredSlice> slices, std::size_t x,
                 std::span<EnvelopeStack> columns, float mm_per_tag, float* thickness) {
  for (std::size_t z = 0; z < slices.size(); ++z) {
    // The lists are short and far apart, so the processor does not foresee them.
    const std::span<const Parabola> next = slices[(z + 1) % slices.size()].at(x);
    for (std::size_t i = 0; i < next.size(); i += 64 / sizeof(Parabola))
      __builtin_prefetch(&next[i]);
    for (const Parabola parabola : slices[z].at(x))
      columns[parabola.apex()].push(parabola.with_apex(static_cast<std::int32_t>(z)));
  }
  for (EnvelopeStack& column : columns) {
    drain_negatives(column, [&](std::int32_t z, float /*height*/, std::uint32_t tag) {
      thickness[z] = std::max(thickness[z], mm_per_tag * static_cast<float>(tag));
    });
    thickness += slices.size();
  }
}

/// Swaps x and z.
void copy_reversing_axes(const float* from, const Extent& extent, float* into) {
  const auto row = static_cast<std::ptrdiff_t>(extent.x);
  copy_strided(from, sizeof(float), {row * static_cast<std::ptrdiff_t>(extent.y), row, 1},
               {extent.z, extent.y, extent.x}, into);
}

}  // namespace

std::size_t cover_from_lists(const Grid& grid, Buffer<InscribedBall> balls,
                             std::span<const BallBand> bands, float* thickness) {
  const Extent extent = grid.extent;
  const VoxelSteps steps(grid);
  auto lists = map_pieces(extent.z, 1, [&](Range z) {
    const std::size_t first = z.begin * extent.x * extent.y;
    return list_balls(&balls[first], extent, bands, steps.unit_mm, thickness + first);
  });
  // What follows takes their memory.
  balls = {};
  std::size_t count = 1;
  for (const auto& own : lists) count = std::max(count, own.size());
  // The last pass then writes along its lines.
  Buffer<float> reversed(extent.voxels());
  copy_reversing_axes(thickness, extent, reversed.data());
  struct Stacks {
    EnvelopeStack along_x;
    std::vector<EnvelopeStack> along_y;
    std::vector<EnvelopeStack> along_z;
  };
  const auto stack_along = [&](std::size_t axis) {
    return EnvelopeStack(extent.axes()[axis], steps.along[axis] * steps.along[axis]);
  };
  std::vector<Stacks> threads(
      static_cast<std::size_t>(current_threads()),
      {stack_along(0), {extent.x, stack_along(1)}, {extent.y, stack_along(2)}});
  // The bands share their memory.
  std::vector<CoveredSlice> slices(extent.z);
  for (std::size_t band = 1; band < count; ++band) {
    for_pieces(extent.z, 1, [&](Range piece) {
      const std::size_t z = piece.begin;
      if (band >= lists[z].size() || lists[z][band].empty()) return slices[z].starts.clear();
      Stacks& own = threads[thread_index()];
      cover_slice(std::exchange(lists[z][band], {}), own.along_x, own.along_y, slices[z]);
    });
    for_pieces(extent.x, 1, [&](Range x) {
      cover_plane(slices, x.begin, threads[thread_index()].along_z,
                  bands[band].mm_per_tag(steps.unit_mm), &reversed[x.begin * extent.rows()]);
    });
  }
  copy_reversing_axes(reversed.data(), {extent.z, extent.y, extent.x}, thickness);
  return count;
}

}  // namespace voxseg
