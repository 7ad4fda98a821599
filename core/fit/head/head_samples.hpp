#pragma once

#include "core/fit/bias_field.hpp"
#include "core/fit/head/binning.hpp"
#include "core/fit/head/deformation.hpp"
#include "core/ops/anatomy/anatomy.hpp"

namespace voxseg {

struct TypicalVoxels {
  /// For each tissue.
  std::array<VoxelList, kTissues> voxels;
  /// As in a FLAIR: a mix of CSF and grey matter looks like white.
  bool is_white_between;
};

/// A scan's samples at the nodes of a lattice around the cranium.
class HeadSamples {
 public:
  /// Those that are `ignored` are left out.
  HeadSamples(const Scan& scan, const Volume<Label>& ignored, SampledLattice points);

  [[nodiscard]] const SampledLattice& points() const { return points_; }

  /// Divides these fields out, one for each channel, in place of any before.
  void correct(std::span<const BiasPolynomial> fields);

  /// Of the corrected samples.
  [[nodiscard]] Binning binning() const;
  /// How many `bins` gives: those of the binning, and one for blank samples.
  static std::size_t bin_count(std::size_t channels);
  /// A blank sample says "no head here" if `blanks_count`, and otherwise nothing.
  [[nodiscard]] std::vector<std::uint8_t> bins(const Binning& binning, bool blanks_count) const;

  /// Which of the samples are not blank, and have a look that is `wanted`.
  [[nodiscard]] std::vector<std::uint32_t> with_look(std::span<const Look> looks,
                                                     const std::function<bool(Look)>& wanted) const;
  [[nodiscard]] VoxelList voxels_at(std::span<const std::uint32_t> chosen) const;

  /// One step of a field that was made for the `chosen` samples, from all samples' looks.
  void refine(BiasField& field, std::span<const std::uint32_t> chosen, std::span<const Look> looks,
              int degree);

  [[nodiscard]] TypicalVoxels typical_voxels(std::span<const Look> looks) const;

 private:
  /// For each channel.
  [[nodiscard]] std::vector<float> medians(std::span<const std::uint32_t> chosen) const;

  const Scan& scan_;
  SampledLattice points_;
  Glances glances_;
  std::vector<float> corrected_;
  /// The samples that are not blank.
  std::vector<std::uint32_t> filled_;
};

}  // namespace voxseg
