#pragma once

#include <functional>

#include "core/atlas/label_table.hpp"
#include "core/base/error.hpp"
#include "core/base/probability_map.hpp"
#include "core/registration/schedule.hpp"

namespace voxseg {

/// How sure a registration is of its pose. The less sure, the more the fit must prove itself.
enum class PoseCertainty {
  clear,
  unclear,
  /// The scan is also made of even regions. Plain nested shells follow an anatomy as well as a poor
  /// scan does.
  featureless
};

/// The least mutual information between a sample's intensity and which of some sets of classes the
/// atlas expects there.
struct ContrastLimit {
  ClassSets sets;
  /// In bits, for each `PoseCertainty`.
  std::array<double, 3> least_bits;
  /// What an error says of a scan that has less.
  std::string fault;
};

/// What a registration of the atlas can give if the scan is of its kind.
struct PlausibilityLimits {
  /// The volume is that of this zone and those within it. Messages call it by the name.
  Zone zone;
  std::string name;
  double least_ml;
  double most_ml;
  /// The proportion of that volume which the scan must cover.
  double least_in_view;
  /// See `strain_of`.
  double most_strain;
  std::vector<ContrastLimit> contrasts;
};

/// All that an atlas's file holds beside its cells.
struct AtlasDescription {
  /// The name of the recipe that labels with it.
  std::string recipe;
  /// A credit for the label maps, and how many they were.
  std::string source;
  std::size_t maps = 0;
  /// The millimetres in a unit of its space. The unit makes any organ about as large as a human
  /// head is in millimetres, so that one registration serves every scale.
  double unit_mm = 1;
  /// Where the organ's centre lay in the maps on average, from the centre of their grids.
  Vector3 offset{};
  LabelTable table;
  Schedule schedule;
  PlausibilityLimits limits;

  [[nodiscard]] double unit_ml() const { return unit_mm * unit_mm * unit_mm / 1000; }
};

/// The probability of each label on a lattice. The organ's centre is at 0.
struct Atlas {
  AtlasDescription description;
  ProbabilityMap map;
  EntryLabels labels;

  /// It adds to a weight for each label at a cell, in any unit. They start at 0, and must not all
  /// stay so.
  using Weigh = std::function<void(Site, float*)>;

  /// Sets every cell of the map's lattice. Weights are rounded to multiples of `step`.
  void fill(unsigned step, const Weigh& weigh);
};

/// The next level of a Gaussian pyramid (Burt and Adelson 1983): blurred by 1, 2, 1 along each
/// axis, and with every second cell.
ProbabilityMap halved(const ProbabilityMap& map);

inline Error unsound_atlas(const std::string& what) {
  return input_error("it is no sound atlas: " + what, "Make it again with 'voxseg atlas'");
}

}  // namespace voxseg
