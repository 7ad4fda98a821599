#pragma once

#include "core/atlas/label_table.hpp"
#include "core/atlas/lattice_samples.hpp"
#include "core/model/bias_field.hpp"

namespace voxseg {

/// A bias field, with the samples of an organ that it is fitted to. These are on the host.
class SampledBias {
 public:
  /// It takes the samples whose class is the organ's, and that are not blank. `classes` has each
  /// sample's intensity class, or kNoClass. The samples must not have been corrected.
  SampledBias(const Scan& scan, const LatticeSamples& samples,
              std::span<const std::uint8_t> classes, const LabelTable& table);

  [[nodiscard]] std::size_t size() const { return chosen_.size(); }
  [[nodiscard]] const BiasField& field() const { return field_; }

  /// One step on the terms up to `degree`, under new classes of the same samples.
  void refine(std::span<const std::uint8_t> classes, int degree);

 private:
  SampledBias(const Scan& scan, const LocalMeans& local, const VoxelList& voxels,
              std::span<const std::uint8_t> classes, const LabelTable& table);

  const LabelTable& table_;
  std::vector<std::uint32_t> chosen_;
  /// Their means in each channel, before any correction.
  std::vector<std::vector<float>> given_;
  BiasField field_;
};

}  // namespace voxseg
