#pragma once

#include "core/atlas/label_table.hpp"
#include "core/model/bias_field.hpp"
#include "core/model/binning.hpp"
#include "core/ops/local_means/local_means.hpp"
#include "core/registration/deformable_registration.hpp"

namespace voxseg {

/// A scan's local means at some nodes of a lattice. They stay on the device, which corrects and
/// bins them. The host keeps a copy for quantiles and for the sums of the bias field.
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
  /// A sample's corrected mean, less the sample that stands for 0.
  [[nodiscard]] float value(std::size_t sample, std::size_t channel) const {
    return corrected_[channel * size() + sample];
  }

  /// The samples that are not blank, and whose class is `wanted`. `classes` has each sample's, or
  /// kNoClass.
  [[nodiscard]] std::vector<std::uint32_t> select(
      std::span<const std::uint8_t> classes, const std::function<bool(std::size_t)>& wanted) const;
  [[nodiscard]] VoxelList voxels_at(std::span<const std::uint32_t> chosen) const;

  /// Divides these fields out, one for each channel, in place of any before.
  void correct(std::span<const BiasPolynomial> fields);

  /// One step of a field that was made for the `chosen` samples, which it is then divided out of.
  void refine(BiasField& field, std::span<const std::uint32_t> chosen,
              std::span<const std::uint8_t> classes, const LabelTable& table, int degree);

  /// Finds bins of equal counts, and writes each sample's. A blank one gets the last bin if
  /// `blanks_count`, and else kNoBin.
  Binning bin(bool blanks_count, const Table<std::uint8_t>& bins) const;

 private:
  const Scan& scan_;
  LatticeVoxels points_;
  LocalMeans means_;
  DeviceMeans on_device_;
  std::vector<float> corrected_;
  /// The samples that are not blank.
  std::vector<std::uint32_t> filled_;
};

}  // namespace voxseg
