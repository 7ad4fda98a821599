// Judges a registration against the limits in the atlas's file.
#pragma once

#include <optional>
#include <string>

#include "core/atlas/pyramid.hpp"
#include "core/base/quality.hpp"

namespace voxseg {

/// See `PlausibilityLimits`.
struct FitMeasures {
  /// Whether or not the scan covers it; and the proportion that it does.
  double volume_ml;
  double in_view;
  double strain;
  /// For each of the limits' contrasts.
  std::vector<double> contrast_bits;
};

/// `zone` is that of the limits, on a lattice after the affine map. See
/// `LatticeLikelihood::by_priors`.
FitMeasures measure_fit(const AtlasDescription& description, const Affine& affine,
                        const ZoneNodes& zone, const HistogramClasses& by_priors);

/// The first limit that the measures break, in the user's words.
std::optional<std::string> fault_of(const FitMeasures& measures, const PlausibilityLimits& limits,
                                    PoseCertainty certainty);

/// 1 unless the anatomy is so faint that it comes near its limit.
double anatomy_factor(const FitMeasures& measures, const PlausibilityLimits& limits);

/// That, times the Dice which the part in view could reach with the whole organ.
Quality registration_quality(const FitMeasures& measures, const PlausibilityLimits& limits);

/// A warning if the scan lacks so much of the organ that its volumes would mislead.
std::optional<std::string> coverage_warning(const FitMeasures& measures,
                                            const PlausibilityLimits& limits);

/// A warning if the strain is within its limit, but unusual. Mostly the header's voxel size is
/// wrong.
std::optional<std::string> shape_warning(const FitMeasures& measures,
                                         const PlausibilityLimits& limits);

}  // namespace voxseg
