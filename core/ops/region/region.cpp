#include "core/ops/region/region.hpp"

#include <cmath>

#include "core/ops/apply.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {
namespace {

Footprint footprint_of(const Scan& scan, std::vector<Operand> operands, std::size_t reach = 0,
                       std::size_t counters = 0) {
  Footprint footprint = scan.footprint(std::move(operands), reach, counters);
  footprint.reads_labels = false;
  return footprint;
}

Region combine(const Region& first, const Region& second, Combine::Rule rule) {
  const Scan& scan = first.scan();
  Region result(scan);
  scan.queue->run(
      footprint_of(scan, {reads(first.bits()), reads(second.bits()), writes(result.bits())}),
      [&](const Slab& slab) {
        apply(Combine{own_words(slab), slab[first.bits()], slab[second.bits()], rule,
                      slab[result.bits()]},
              slab);
      });
  return result;
}

/// `without` may hold nothing.
Region box_less(const Scan& scan, Site low, Site high, const Bits& without) {
  Region result(scan);
  scan.queue->run(
      footprint_of(scan, {reads(without), writes(result.bits())}), [&](const Slab& slab) {
        apply(SelectBox{own_words(slab), low, high, slab[without], slab[result.bits()]}, slab);
      });
  return result;
}

/// Without `margins` layers at both ends of each axis.
Region box_within(const Scan& scan, Site margins, const Bits& without = {}) {
  return box_less(scan, margins, size_of(scan.grid.extent) - margins, without);
}

/// An axis of one voxel has no neighbours, and often a spacing that means nothing.
Vector3 spacing_of(const Grid& grid, Axes axes) {
  Vector3 spacing = grid.spacing();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (grid.extent.axes()[axis] == 1 || !axes[axis]) spacing[axis] = 1e30;
  }
  return spacing;
}

std::vector<BallRow> ball_of(const Vector3& spacing, double mm) {
  // Settles a voxel that lies on the ball, however a format rounded the spacing.
  const double square = mm * mm * (1 + 1e-4);
  std::vector<BallRow> rows;
  for (int z = -Dilate::kMostReach; z <= Dilate::kMostReach; ++z) {
    for (int y = -Dilate::kMostReach; y <= Dilate::kMostReach; ++y) {
      const Vector3 across{0, y * spacing[1], z * spacing[2]};
      const double left = square - dot(across, across);
      if (left >= 0) rows.push_back({y, z, static_cast<int>(std::sqrt(left) / spacing[0])});
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &BallRow::widenings);
  // So far each row has its whole reach.
  for (std::size_t i = 1; i < rows.size(); ++i) rows[i - 1].widenings -= rows[i].widenings;
  return rows;
}

Region grow(const Region& region, std::span<const BallRow> ball, Word inversion) {
  const Scan& scan = region.scan();
  int reach = 0;
  for (const BallRow& row : ball) reach = std::max({reach, row.y, row.z});
  Region result(scan);
  scan.queue->run(
      footprint_of(scan, {reads(region.bits()), writes(result.bits())}, reach),
      [&](const Slab& slab) {
        apply(Dilate{own_words(slab), slab[region.bits()], slab.send(ball),
                     static_cast<std::uint32_t>(ball.size()), inversion, slab[result.bits()]},
              slab);
      });
  return result;
}

Region grow_by(Region region, double mm, Axes axes, Word inversion) {
  const Vector3 spacing = spacing_of(region.scan().grid, axes);
  const auto steps =
      static_cast<int>(std::ceil(mm / std::ranges::min(spacing) / Dilate::kMostReach));
  for (int step = 0; step < steps; ++step)
    region = grow(region, ball_of(spacing, mm / steps), inversion);
  return region;
}

}  // namespace

std::size_t region_voxel_bytes(const Extent& extent, std::size_t regions) {
  // A row of alternating voxels has a run for every second, and each run a number of 4 bytes.
  return divide_up((regions + 1) * row_words(extent.x) * sizeof(Word),
                   std::max<std::size_t>(extent.x, kCellVoxels)) +
         2;
}

OverWords own_words(const Slab& slab) {
  const std::uint64_t words = row_words(slab.extent.x);
  const std::size_t first_row = (slab.own.z.begin - slab.held.z.begin) * slab.held.y.size() +
                                slab.own.y.begin - slab.held.y.begin;
  return {{slab.own.rows() * words}, first_row * words, static_cast<std::uint32_t>(words)};
}

template <class T>
Region select(const Scan& scan, const Volume<T>& volume, std::type_identity_t<T> low,
              std::type_identity_t<T> high) {
  Region result(scan);
  scan.queue->run(
      footprint_of(scan, {reads(volume), writes(result.bits())}), [&](const Slab& slab) {
        apply(Select<T>{own_words(slab), slab[volume], low, high, slab[result.bits()]}, slab);
      });
  return result;
}

template Region select(const Scan&, const Volume<Label>&, Label, Label);
template Region select(const Scan&, const Volume<std::uint16_t>&, std::uint16_t, std::uint16_t);
template Region select(const Scan&, const Volume<float>&, float, float);

Region inside_of(const Scan& scan) {
  return select(scan, scan.labels, 1, kMaxClasses);
}

Region samples_from(const Scan& scan, double low, double high) {
  const AnyVolume first = scan.samples.part(0);
  if (scan.has_floats()) {
    const auto single = [](double sample) {
      return static_cast<float>(std::clamp(sample, -3e38, 3e38));
    };
    const float last = std::isinf(high) ? INFINITY : std::nextafter(single(high), -INFINITY);
    return inside_of(scan) & select(scan, Volume<float>(first), single(low), last);
  }
  const double least = std::max(std::ceil(low), 0.0);
  const double most = std::min(std::ceil(high) - 1, 65535.0);
  if (least > most) return box_of(scan, {}, {});
  return inside_of(scan) & select(scan, Volume<std::uint16_t>(first),
                                  static_cast<std::uint16_t>(least),
                                  static_cast<std::uint16_t>(most));
}

Region at_least(const Scan& scan, double sample) {
  return samples_from(scan, sample, INFINITY);
}

std::int64_t voxels_in(const Region& region) {
  const Scan& scan = region.scan();
  return scan.queue->run(footprint_of(scan, {reads(region.bits())}, 0, 1), [&](const Slab& slab) {
    const OverWords words = own_words(slab);
    apply(CountBits{{divide_up(words.items, CountBits::kSpan)},
                    slab[region.bits()] + words.first_word,
                    words.items,
                    slab.counters},
          slab);
  })[0];
}

Region box_of(const Scan& scan, Site low, Site high) {
  return box_less(scan, low, high, {});
}

Region faces_of(const Scan& scan, std::array<bool, 3> axes) {
  const auto margin = [&](std::size_t axis) {
    return axes[axis] && scan.grid.extent.axes()[axis] > 1 ? 1 : 0;
  };
  return ~box_within(scan, {margin(0), margin(1), margin(2)});
}

Region operator&(const Region& first, const Region& second) {
  return combine(first, second, Combine::Rule::both);
}

Region operator|(const Region& first, const Region& second) {
  return combine(first, second, Combine::Rule::either);
}

Region operator-(const Region& first, const Region& second) {
  return combine(first, second, Combine::Rule::first_alone);
}

Region operator~(const Region& region) {
  return box_within(region.scan(), {}, region.bits());
}

Region dilated(const Region& region, double mm, Axes axes) {
  return grow_by(region, mm, axes, 0);
}

Region eroded(const Region& region, double mm, Axes axes) {
  return grow_by(region, mm, axes, ~Word{0});
}

Region opened(const Region& region, double mm, Axes axes) {
  return dilated(eroded(region, mm, axes), mm, axes);
}

Region closed(const Region& region, double mm, Axes axes) {
  return eroded(dilated(region, mm, axes), mm, axes);
}

Region shifted(Region region, std::size_t axis, int steps) {
  const Scan scan = region.scan();
  while (steps != 0) {
    constexpr int kMostSteps = kWordVoxels - 1;
    const int step = std::clamp(steps, -kMostSteps, kMostSteps);
    const Region result(scan);
    Footprint footprint = footprint_of(scan, {reads(region.bits()), writes(result.bits())});
    // A slab's halo would be as deep as the step, and moving bits is not worth the bus.
    footprint.is_sparse = true;
    scan.queue->run(footprint, [&](const Slab& slab) {
      apply(Shift{own_words(slab), slab[region.bits()], along(axis, step), slab[result.bits()]},
            slab);
    });
    region = result;
    steps -= step;
  }
  return region;
}

Region with_neighbours(const Region& region) {
  return grow(region, ball_of({1, 1, 1}, 1), 0);
}

void paint(const Region& region, Label label, const Volume<Label>& labels) {
  const Scan& scan = region.scan();
  scan.queue->run(footprint_of(scan, {reads(region.bits()), updates(labels)}),
                  [&](const Slab& slab) {
                    apply(Paint{own_words(slab), slab[region.bits()], label, slab[labels]}, slab);
                  });
}

Scan masked(Scan scan, const Region& region) {
  scan = with_own_labels(std::move(scan));
  paint(inside_of(scan) - region, kOutside, scan.labels);
  return with_labels(scan, scan.labels);
}

}  // namespace voxseg
