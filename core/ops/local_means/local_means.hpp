#pragma once

#include "core/ops/local_means/arithmetic.hpp"
#include "core/ops/sample/sample.hpp"

namespace voxseg {

/// Some voxels, each averaged with six neighbours that lie about one unit of length away.
struct LocalMeans {
  /// Less the samples that stand for 0, channel by channel.
  std::vector<float> means;
  /// The mean absolute deviation in the first channel, or SampleLocalMeans::kBlank.
  std::vector<float> deviations;

  [[nodiscard]] std::size_t size() const { return deviations.size(); }
  [[nodiscard]] bool is_blank(std::size_t i) const {
    return deviations[i] == SampleLocalMeans::kBlank;
  }
};

/// `near` neighbours never lie across thick slices, which would blur them. `any` always exist, so
/// that the deviation can measure noise.
enum class Neighbours { near, any };

/// How many voxels away they are along each axis.
Site neighbour_steps(const Grid& grid, Neighbours neighbours);

/// The reach of an operation that reads the near ones.
std::size_t neighbour_reach(const Grid& grid);

/// For an operation that reads the scan's samples.
LocalSamples local_samples(const Scan& scan, const Slab& slab, Neighbours neighbours);

LocalMeans local_means_at(const Scan& scan, const VoxelList& voxels, Neighbours neighbours);

/// Local means that stay on the device, where each new bias field is divided out of them.
class DeviceMeans {
 public:
  /// The means are those at `voxels`. Both must outlive it.
  DeviceMeans(const Scan& scan, const VoxelList& voxels, const LocalMeans& means);

  /// Takes a field for each channel, in place of any before. Returns a copy of the result.
  std::vector<float> correct(std::span<const BiasPolynomial> fields);

  /// Writes the bin of each corrected mean, or `blank_bin`.
  void bin(std::span<const KdTree::Split> splits, std::uint8_t blank_bin,
           const Table<std::uint8_t>& bins) const;

 private:
  Queue* queue_;
  Extent extent_;
  Table<const std::uint64_t> voxels_;
  Table<const float> means_;
  Table<std::uint8_t> is_blank_;
  /// It is empty until there is a field.
  Table<float> corrected_;
};

/// The tree on a slab's processor.
KdTree send_tree(const Slab& slab, std::span<const KdTree::Split> splits);

}  // namespace voxseg
