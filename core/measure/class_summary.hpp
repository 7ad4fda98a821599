#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/colour.hpp"
#include "core/base/model.hpp"
#include "core/ops/scan.hpp"

namespace voxseg {

/// The plain statistics of the voxels with one label, in the input's units.
struct ClassSummary {
  int label = 0;
  std::string name;
  std::uint64_t voxels = 0;
  double volume_ml = 0;
  /// One for each channel. They are NaN for a class without voxels.
  std::vector<double> mean;
  std::vector<double> sd;
  /// Where they were asked for: the sum of its fractions, and the number of its connected
  /// components.
  std::optional<double> fraction_ml = std::nullopt;
  std::optional<std::uint64_t> components = std::nullopt;
  /// Of a CT's structure: the 15th percentile of its values, and its per cent below -950 HU.
  std::optional<double> percentile_15 = std::nullopt;
  std::optional<double> percent_below_950 = std::nullopt;
  /// An atlas may give it one.
  std::optional<Colour> colour = std::nullopt;
  /// With its components: the per cent of the labelled voxels in those that touch neither a face of
  /// the grid nor a voxel without a label.
  std::optional<double> closed_percent = std::nullopt;
  /// Its mean local thickness, if that was asked for. It is NaN for a class without a surface.
  std::optional<double> thickness_mm = std::nullopt;
};

/// The class's per cent of the volume that all the classes have.
double percent_of(const ClassSummary& row, double labelled_ml);
double volume_of(std::span<const ClassSummary> classes);
std::uint64_t voxels_in(std::span<const ClassSummary> classes);

/// One for each of the model's classes. `indices`, of 8 or 16 bits, holds k + 1 for class k, and 0
/// for no class.
std::vector<ClassSummary> summarise(const Scan& scan, const AnyVolume& indices, const Model& model);

/// The same for a table that may have about as many classes as there are voxels. The scan is the
/// image as it was uploaded.
std::vector<ClassSummary> summarise_table(const Scan& scan, const Image& image,
                                          const Volume<std::uint16_t>& indices, const Model& model);

}  // namespace voxseg
