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

/// The reach of an operation that reads them.
std::size_t neighbour_reach(const Grid& grid, Neighbours neighbours = Neighbours::near);

/// For an operation that reads the scan's samples.
LocalSamples local_samples(const Scan& scan, const Slab& slab, Neighbours neighbours);

LocalMeans local_means_at(const Scan& scan, const VoxelList& voxels, Neighbours neighbours);

/// Local means that stay on the device, where each new bias field is divided out of them.
class DeviceMeans {
 public:
  DeviceMeans(const Scan& scan, Table<const std::uint64_t> voxels, Neighbours neighbours);

  [[nodiscard]] std::size_t size() const { return voxels_.size(); }

  /// A copy on the host, with any correction.
  [[nodiscard]] LocalMeans read() const;
  /// The same for the listed ones' means alone.
  [[nodiscard]] std::vector<float> read(const Table<const std::uint32_t>& listed) const;
  /// Those that are not blank, but no more than `most`: see `indices_where`.
  [[nodiscard]] Table<std::uint32_t> filled(std::size_t most) const;

  /// Takes a field for each channel, in place of any before.
  void correct(std::span<const BiasPolynomial> fields);

  /// Writes the bin of each corrected mean, or `blank_bin`.
  void bin(std::span<const KdTree::Split> splits, std::uint8_t blank_bin,
           const Table<std::uint8_t>& bins) const;

 private:
  [[nodiscard]] const Table<float>& latest() const {
    return corrected_.size() > 0 ? corrected_ : means_;
  }

  Queue* queue_;
  Site size_;
  std::size_t channels_;
  Table<const std::uint64_t> voxels_;
  Table<float> means_;
  Table<float> deviations_;
  /// It is empty until there is a field.
  Table<float> corrected_;
};

/// The tree on a slab's processor.
KdTree send_tree(const Slab& slab, std::span<const KdTree::Split> splits);

}  // namespace voxseg
