#include "core/ops/local_means/local_means.hpp"

#include <bit>

#include "core/ops/apply.hpp"

namespace voxseg {

Site neighbour_steps(const Grid& grid, Neighbours neighbours) {
  // The first two are in the grid's unit of length, and the last is in voxels.
  constexpr double kDistance = 1;
  constexpr double kThickSlice = 1.7;
  constexpr double kMostSteps = 4;
  const auto along = [&](std::size_t axis) {
    const double spacing = grid.spacing()[axis];
    if (spacing > kThickSlice && neighbours == Neighbours::near) return 0;
    // Adding less than a half keeps a spacing of 2/3 on one side, however a format rounded it.
    return static_cast<std::int32_t>(std::clamp(kDistance / spacing + 0.49, 1.0, kMostSteps));
  };
  return {along(0), along(1), along(2)};
}

std::size_t neighbour_reach(const Grid& grid) {
  const Site steps = neighbour_steps(grid, Neighbours::near);
  return static_cast<std::size_t>(std::max(steps.y, steps.z));
}

LocalSamples local_samples(const Scan& scan, const Slab& slab, Neighbours neighbours) {
  LocalSamples local{slab.samples(scan.samples),
                     static_cast<std::uint32_t>(scan.channels()),
                     neighbour_steps(scan.grid, neighbours),
                     {}};
  for (std::size_t i = 0; i < scan.channels(); ++i) local.zeros.at[i] = scan.calibrations[i].zero();
  return local;
}

LocalMeans local_means_at(const Scan& scan, const VoxelList& voxels, Neighbours neighbours) {
  LocalMeans found{std::vector<float>(voxels.size() * scan.channels()), {}};
  for_some(scan, scan.samples, voxels,
           [&](const Slab& slab, const AtVoxels& some, std::size_t first) {
             const SampleLocalMeans op{some, local_samples(scan, slab, neighbours),
                                       slab.scratch<float>(some.items * scan.channels()),
                                       slab.scratch<float>(some.items)};
             apply(op, slab);
             place_some(slab.fetch(op.means, some.items * scan.channels()), first, voxels.size(),
                        found.means);
             std::ranges::copy(slab.fetch(op.deviations, some.items),
                               std::back_inserter(found.deviations));
           });
  return found;
}

DeviceMeans::DeviceMeans(const Scan& scan, const VoxelList& voxels, const LocalMeans& means)
    : queue_(scan.queue),
      extent_(scan.grid.extent),
      voxels_(queue_->share(std::span(voxels))),
      means_(queue_->share(std::span(means.means))),
      is_blank_(queue_->make_table<std::uint8_t>(voxels.size())) {
  queue_->write<std::uint8_t>(is_blank_, map_items(means.size(), [&](std::size_t i) {
                                return static_cast<std::uint8_t>(means.is_blank(i));
                              }));
}

std::vector<float> DeviceMeans::correct(std::span<const BiasPolynomial> fields) {
  if (corrected_.size() == 0) corrected_ = queue_->make_table<float>(means_.size());
  queue_->run_on_tables(0, [&](const Slab& slab) {
    apply(CorrectMeans{{{voxels_.size()}, voxels_.data()},
                       {static_cast<std::int32_t>(extent_.x), static_cast<std::int32_t>(extent_.y),
                        static_cast<std::int32_t>(extent_.z)},
                       slab.send(fields),
                       static_cast<std::uint32_t>(fields.size()),
                       means_.data(),
                       corrected_.data()},
          slab);
  });
  return queue_->read(corrected_);
}

void DeviceMeans::bin(std::span<const KdTree::Split> splits, std::uint8_t blank_bin,
                      const Table<std::uint8_t>& bins) const {
  queue_->run_on_tables(0, [&](const Slab& slab) {
    apply(BinMeans{{voxels_.size()},
                   send_tree(slab, splits),
                   corrected_.size() > 0 ? corrected_.data() : means_.data(),
                   is_blank_.data(),
                   blank_bin,
                   bins.data()},
          slab);
  });
}

KdTree send_tree(const Slab& slab, std::span<const KdTree::Split> splits) {
  return {slab.send(splits), static_cast<std::uint32_t>(std::countr_zero(splits.size()))};
}

}  // namespace voxseg
