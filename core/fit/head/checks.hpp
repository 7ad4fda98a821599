// What a head can be. docs/heads.md has the limits, and what real scans give.
#pragma once

#include <optional>
#include <string>

#include "core/base/error.hpp"
#include "core/fit/head/deformation.hpp"
#include "core/fit/head/overview.hpp"

namespace voxseg {

// The least that a scan's second longest side can be, for a part of a head and for a whole one.
constexpr double kNarrowestPartMm = 60;
constexpr double kNarrowestHeadMm = 100;

// Each gives the reason, if the scan is plainly no human head.
std::optional<std::string> why_no_room(const Grid& grid, double least_side_mm = kNarrowestPartMm);
std::optional<std::string> why_no_head(const Overview& overview);

struct FitMeasures {
  /// Within the skull, whether or not the scan covers it; and the part that it does.
  double intracranial_ml;
  double seen;
  /// See `distortion_of`.
  double distortion;
  /// In bits: what a sample tells of which tissue the atlas expects there.
  double information;
  /// The same for the cortex and the white matter alone.
  double cortex_information;
};

/// `seen` are the indices of the voxels that count.
FitMeasures measure_fit(const AtlasLevels& atlas, const Affine& affine, const Shifts& shifts,
                        const Histograms& by_priors, const Grid& grid, const Bounds& seen);

/// What no head would give. A pose that is not clear must prove itself more, and most if the scan
/// is featureless too: plain nested shells follow the anatomy as well as a poor scan does.
std::optional<std::string> fault_of(const FitMeasures& measures, bool is_pose_clear,
                                    bool is_featureless);

/// For a scan that may be a head.
Error misfit(const std::string& fault);

}  // namespace voxseg
