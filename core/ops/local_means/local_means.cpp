#include "core/ops/local_means/local_means.hpp"

#include <bit>

#include "core/ops/lists/lists.hpp"

namespace voxseg {
namespace {

void sample_means(const Scan& scan, const Slab& slab, const AtVoxels& voxels, Neighbours neighbours,
                  float* means, float* deviations) {
  apply(SampleLocalMeans{voxels, local_samples(scan, slab, neighbours), size_of(slab.extent),
                         slab.own_row(0) * slab.extent.x, slab.own.rows() * slab.extent.x, means,
                         deviations},
        slab);
}

}  // namespace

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

std::size_t neighbour_reach(const Grid& grid, Neighbours neighbours) {
  const Site steps = neighbour_steps(grid, neighbours);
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
  for_some(
      scan, scan.samples, voxels, [&](const Slab& slab, const AtVoxels& some, std::size_t first) {
        auto* means = slab.scratch<float>(some.items * scan.channels());
        auto* deviations = slab.scratch<float>(some.items);
        sample_means(scan, slab, some, neighbours, means, deviations);
        place_some(slab.fetch(means, some.items * scan.channels()), first, voxels.size(),
                   found.means);
        std::ranges::copy(slab.fetch(deviations, some.items), std::back_inserter(found.deviations));
      });
  return found;
}

DeviceMeans::DeviceMeans(const Scan& scan, Table<const std::uint64_t> voxels, Neighbours neighbours)
    : queue_(scan.queue),
      size_(size_of(scan.grid.extent)),
      channels_(scan.channels()),
      voxels_(std::move(voxels)),
      means_(queue_->make_table<float>(channels_ * size())),
      deviations_(queue_->make_table<float>(size())) {
  queue_->run(scan.footprint({reads(scan.samples)}, neighbour_reach(scan.grid, neighbours)),
              [&](const Slab& slab) {
                sample_means(scan, slab, {{size()}, voxels_.data()}, neighbours, means_.data(),
                             deviations_.data());
              });
}

LocalMeans DeviceMeans::read() const {
  return {queue_->read(latest()), queue_->read(deviations_)};
}

std::vector<float> DeviceMeans::read(const Table<const std::uint32_t>& listed) const {
  return listed_values(*queue_, latest(), channels_, listed);
}

Table<std::uint32_t> DeviceMeans::filled(std::size_t most) const {
  return indices_where(*queue_, size(), IsFilled{deviations_.data()}, most);
}

void DeviceMeans::correct(std::span<const BiasPolynomial> fields) {
  if (corrected_.size() == 0) corrected_ = queue_->make_table<float>(means_.size());
  queue_->run_on_tables(0, [&](const Slab& slab) {
    apply(CorrectMeans{{{size()}, voxels_.data()},
                       size_,
                       slab.send(fields),
                       static_cast<std::uint32_t>(fields.size()),
                       means_.data(),
                       corrected_.data()},
          slab);
  });
}

void DeviceMeans::bin(std::span<const KdTree::Split> splits, std::uint8_t blank_bin,
                      const Table<std::uint8_t>& bins) const {
  queue_->run_on_tables(0, [&](const Slab& slab) {
    apply(BinMeans{{size()},
                   send_tree(slab, splits),
                   latest().data(),
                   {deviations_.data()},
                   blank_bin,
                   bins.data()},
          slab);
  });
}

KdTree send_tree(const Slab& slab, std::span<const KdTree::Split> splits) {
  return {slab.send(splits), static_cast<std::uint32_t>(std::countr_zero(splits.size()))};
}

}  // namespace voxseg
