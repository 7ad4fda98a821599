#pragma once

#include "core/model/binning.hpp"
#include "core/ops/local_means/local_means.hpp"
#include "core/ops/node_voxels/node_voxels.hpp"

namespace voxseg {

/// A scan's local means at some nodes of a lattice. They stay on the device, which corrects and
/// bins them.
class LatticeSamples {
 public:
  /// The voxels that are `ignored` are left out.
  LatticeSamples(const Scan& scan, const Volume<Label>& ignored, LatticeVoxels points);
  LatticeSamples(const LatticeSamples&) = delete;
  LatticeSamples& operator=(const LatticeSamples&) = delete;

  /// How many bins the samples of so many channels have. The last is for blank ones.
  static std::size_t bin_count(std::size_t channels);

  [[nodiscard]] const LatticeVoxels& points() const { return points_; }
  [[nodiscard]] std::size_t size() const { return means_.size(); }
  /// A copy on the host, with any correction.
  [[nodiscard]] LocalMeans read() const { return means_.read(); }
  [[nodiscard]] VoxelList read_voxels() const { return queue_.read(points_.voxels); }

  /// Divides these fields out, one for each channel, in place of any before.
  void correct(std::span<const BiasPolynomial> fields) { means_.correct(fields); }

  /// Finds bins of equal counts, and writes each sample's. A blank one gets the last bin if
  /// `blanks_count`, and else kNoBin. See `Binning` for `tolerances`.
  Binning bin(bool blanks_count, std::span<const float> tolerances,
              const Table<std::uint8_t>& bins) const;

 private:
  Queue& queue_;
  unsigned depth_;
  LatticeVoxels points_;
  DeviceMeans means_;
  /// The samples that the bins go by. None is blank.
  Table<std::uint32_t> representatives_;
};

}  // namespace voxseg
