#include "core/atlas/plausibility.hpp"

#include <fmt/format.h>

#include <cmath>

namespace voxseg {

FitMeasures measure_fit(const AtlasDescription& description, const Affine& affine,
                        const ZoneNodes& zone, const HistogramClasses& by_priors) {
  const double mm = zone.spacing * description.unit_mm;
  FitMeasures measures{zone.all * mm * mm * mm / std::abs(affine.determinant()) / 1000,
                       zone.in_view / std::max(zone.all, 1e-9),
                       strain_of(affine),
                       {}};
  for (const ContrastLimit& contrast : description.limits.contrasts)
    measures.contrast_bits.push_back(by_priors.mutual_information(contrast.sets));
  return measures;
}

std::optional<std::string> fault_of(const FitMeasures& measures, const PlausibilityLimits& limits,
                                    PoseCertainty certainty) {
  for (std::size_t i = 0; i < limits.contrasts.size(); ++i) {
    const ContrastLimit& contrast = limits.contrasts[i];
    if (!(measures.contrast_bits[i] >= contrast.least_bits.at(static_cast<std::size_t>(certainty))))
      return contrast.fault;
  }
  if (!(measures.volume_ml >= limits.least_ml && measures.volume_ml <= limits.most_ml))
    return fmt::format("the {} would hold {:.4g} ml", limits.name, measures.volume_ml);
  if (!(measures.strain <= limits.most_strain))
    return fmt::format("the {} would be {:.0f} % out of shape", limits.name, 100 * measures.strain);
  if (!(measures.in_view >= limits.least_in_view))
    return fmt::format("the scan covers only {:.0f} % of the {}", 100 * measures.in_view,
                       limits.name);
  return std::nullopt;
}

double anatomy_factor(const FitMeasures& measures, const PlausibilityLimits& limits) {
  // The real heads of docs/accuracy.md have at least so many times the limit.
  constexpr double kSound = 1.4;
  double factor = 1;
  for (std::size_t i = 0; i < limits.contrasts.size(); ++i) {
    const double sound = kSound * limits.contrasts[i].least_bits.front();
    if (measures.contrast_bits[i] < sound)
      factor = std::min(factor, std::max(measures.contrast_bits[i], 0.0) / sound);
  }
  return factor;
}

Quality registration_quality(const FitMeasures& measures, const PlausibilityLimits& limits) {
  Quality quality{anatomy_factor(measures, limits) * 2 * measures.in_view / (1 + measures.in_view),
                  {{"coverage", measures.in_view}}};
  if (!measures.contrast_bits.empty())
    quality.measures.emplace_back("atlas_fit_bits", measures.contrast_bits.front());
  return quality;
}

std::optional<std::string> coverage_warning(const FitMeasures& measures,
                                            const PlausibilityLimits& limits) {
  // Whole scans reach this proportion, although an atlas's outline is blurred.
  constexpr double kNearlyAll = 0.975;
  if (measures.in_view >= kNearlyAll) return std::nullopt;
  return fmt::format("the scan covers {:.0f} % of the {}, so the tissues' volumes are of that part",
                     100 * measures.in_view, limits.name);
}

std::optional<std::string> shape_warning(const FitMeasures& measures,
                                         const PlausibilityLimits& limits) {
  // The real heads of docs/accuracy.md reach two thirds of their limit.
  constexpr double kUnusual = 0.75;
  if (measures.strain <= kUnusual * limits.most_strain) return std::nullopt;
  return fmt::format(
      "the {} is {:.0f} % out of shape; check the header's voxel size and the distance between "
      "slices, on which the volumes depend",
      limits.name, 100 * measures.strain);
}

}  // namespace voxseg
