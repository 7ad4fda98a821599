#include "core/atlas/lattice_samples.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct SampleParameters {
  /// One channel has 2^this bins. Several have as many as a byte can hold.
  unsigned depth = 6;
};
constexpr SampleParameters kSamples;

unsigned depth_for(std::size_t channels) {
  return channels == 1 ? kSamples.depth : KdTree::kMostDepth;
}

LatticeVoxels without_ignored(const Scan& scan, const Volume<Label>& ignored, LatticeVoxels all) {
  if (ignored.count() == 0) return all;
  Queue& queue = *scan.queue;
  const VoxelList voxels = queue.read(all.voxels);
  const std::vector<std::uint8_t> is_ignored = bytes_at(scan, ignored, voxels);
  const auto rest =
      items_where(is_ignored.size(), [&](std::size_t i) { return is_ignored[i] == 0; });
  all.voxels = {};
  return {all.lattice, queue.copy_of<std::uint32_t>(items_at(queue.read(all.nodes), rest)),
          queue.copy_of<std::uint64_t>(items_at(voxels, rest))};
}

}  // namespace

LatticeSamples::LatticeSamples(const Scan& scan, const Volume<Label>& ignored, LatticeVoxels points)
    : queue_(*scan.queue),
      depth_(depth_for(scan.channels())),
      points_(without_ignored(scan, ignored, std::move(points))),
      means_(scan, points_.voxels, Neighbours::near),
      representatives_(means_.filled(Binning::kMostSamples)) {}

std::size_t LatticeSamples::bin_count(std::size_t channels) {
  return (std::size_t{1} << depth_for(channels)) + 1;
}

Binning LatticeSamples::bin(bool blanks_count, std::span<const float> tolerances,
                            const Table<std::uint8_t>& bins) const {
  Binning binning(means_.read(representatives_), representatives_.size(), depth_, tolerances);
  means_.bin(binning.splits(), blanks_count ? static_cast<std::uint8_t>(binning.bins()) : kNoBin,
             bins);
  return binning;
}

}  // namespace voxseg
