#include "core/recipes/brain/head.hpp"

#include <fmt/format.h>

#include "core/atlas/atlas_fit.hpp"
#include "core/ops/convert/convert.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/parts/parts.hpp"
#include "core/recipes/brain/head_pose.hpp"
#include "core/recipes/brain/lead_channel.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {
namespace {

/// What no human head is smaller or larger than, with a wide margin around a newborn's and an
/// adult's.
struct HeadSizes {
  /// The second longest side of a scan of part of a head, and of a whole one.
  double narrowest_part_mm = 60;
  double narrowest_head_mm = 100;
  /// The limits of the foreground. The upper one admits a scan of a whole body.
  double least_ml = 100;
  double most_ml = 100'000;
  double newborn_brain_ml = 300;
  /// The cranium holds about this much at one year, when myelin has given most white matter its
  /// adult contrast.
  double infant_ml = 950;
};
constexpr HeadSizes kHeadSizes;

/// Single voxels get a tempered posterior, prior times likelihood^this, because the registration
/// has used their intensities already. Chosen on the real heads of docs/accuracy.md.
constexpr float kTempering = 0.3F;

/// A scan is stripped if this proportion of the soft tissue is blank, and has had its CSF cut away
/// if this proportion of the ventricles is too. Noise that is clipped at 0 leaves under 0.05.
constexpr double kStrippedTissue = 0.5;
constexpr double kBlankVentricles = 0.3;

/// A generous mask of the brain has up to so many times the volume of the cranium.
constexpr double kMostOfCranium = 1.3;

std::optional<std::string> why_no_room(const Grid& grid, double least_side_mm) {
  if (std::ranges::min(grid.extent.axes()) < 3) return "it has fewer than 3 slices";
  Vector3 sides = grid.spacing();
  for (std::size_t i = 0; i < 3; ++i) sides[i] *= static_cast<double>(grid.extent.axes()[i]);
  const std::string size =
      fmt::format("it measures {:.3g} x {:.3g} x {:.3g} mm", sides[0], sides[1], sides[2]);
  std::ranges::sort(sides);
  if (sides[1] < least_side_mm) return size + ", too little for a human head";
  return std::nullopt;
}

std::optional<std::string> why_no_head(const Foreground& foreground) {
  const double ml = foreground.volume_ml;
  if (ml >= kHeadSizes.least_ml && ml <= kHeadSizes.most_ml &&
      !foreground.samples.positions.empty())
    return std::nullopt;
  return fmt::format("what stands out from its background fills {:.3g} ml, too {} for a human head",
                     ml, ml > kHeadSizes.most_ml ? "much" : "little");
}

/// A fit that fails shows that a doubtful scan is no head. Any other may be one.
NoHead explain_fault(const std::string& fault, const Foreground& foreground, const Grid& grid) {
  if (foreground.is_featureless)
    return {
        "it is made of even regions, as a phantom is, or noise hides all else; and the atlas does "
        "not fit it"};
  if (!foreground.is_cut && foreground.volume_ml < kHeadSizes.newborn_brain_ml)
    return {"it is smaller than a newborn's brain, and the atlas does not fit it"};
  if (const auto reason = why_no_room(grid, kHeadSizes.narrowest_head_mm))
    return {*reason + ", and the atlas does not fit it"};
  return {fault, true};
}

/// The voxels inside where the first channel is not 0.
Region nonzero_in(const Scan& scan) {
  const float zero = scan.calibrations[0].zero();
  return inside_of(scan) - (at_least(scan, zero) - at_least(scan, std::nextafter(zero, INFINITY)));
}

/// The scan, with only the brain inside. See `MajorityMask` for `fills_blanks`.
Scan within_brain(const Scan& given, std::size_t lead, const Volume<std::uint8_t>& inside,
                  bool is_stripped, bool fills_blanks) {
  // A zero of the lead channel is blank to the atlas, whatever the other channels hold.
  Scan seen = given.channel(lead);
  if (given.channels() > 1) seen = masked(seen, nonzero_in(seen));
  Scan brain = with_labels(given, majority_mask(seen, inside, fills_blanks));
  // The zeros around a stripped brain are its outline, so only enclosed ones are fluid.
  return is_stripped && fills_blanks ? masked(brain, filled(inside_of(seen))) : brain;
}

double ml_inside(const Scan& scan) {
  return static_cast<double>(scan.domain->inside_voxels()) * scan.grid.voxel_volume_mm3() / 1000;
}

std::vector<std::string> warnings_of(const Head& head, const PlausibilityLimits& limits) {
  std::vector<std::string> warnings;
  if (!head.placement.agrees_with_axes)
    warnings.emplace_back("the head does not lie as its header says; the labels allow for that");
  for (const auto& warning :
       {coverage_warning(head.measures, limits), shape_warning(head.measures, limits)}) {
    if (warning) warnings.push_back(*warning);
  }
  const double labelled_ml = ml_inside(head.scan);
  if (labelled_ml > kMostOfCranium * head.measures.volume_ml) {
    warnings.push_back(
        fmt::format("the mask holds {:.0f} ml and the cranium {:.0f}, so what lies around the "
                    "brain counts to its "
                    "tissues; leave out --mask to have the brain found",
                    labelled_ml, head.measures.volume_ml));
  }
  return warnings;
}

/// The scan as magnitudes, in the atlas's units.
Scan for_atlas(const Job& job, const Scan& given, const AtlasPyramid& atlas) {
  Scan all = job.inputs.is_centred ? as_magnitudes(given) : given;
  all.grid = in_atlas_units(given.grid, atlas.description().unit_mm);
  return all;
}

/// From the finished fit of the lead channel of `all` to each voxel's priors, and the brain's mask.
Head head_under(Job& job, const Scan& given, const Scan& all, const PreparedAtlas& atlas,
                AtlasFit& fit, const Volume<Label>& mask, HeadRegistration found) {
  // Scanners round dark fluid down to 0.
  const bool fills_blanks = job.inputs.lacks_only_zeros && !found.is_csf_blank;
  fit.update_histograms();
  std::vector<float> likelihoods = fit.likelihoods();
  raise_to_power(likelihoods, kTempering);
  const AtlasPosteriors posteriors =
      weigh_labels(all.channel(found.lead), fit.finish(0),
                   {found.bias.fields.front(), fit.binning().splits(), likelihoods}, atlas.rules,
                   {mask, job.ignored, fills_blanks, found.is_stripped});
  Scan brain = mask.count() > 0 ? masked(given, mask)
                                : within_brain(given, found.lead, posteriors.inside,
                                               found.is_stripped, fills_blanks);
  Head head{std::move(found), std::move(brain), all.calibrations, {}, posteriors.classes};
  head.warnings = warnings_of(head, atlas.pyramid.description().limits);
  job.stages.end("atlas");
  return head;
}

}  // namespace

std::variant<Head, NoHead> find_head(Job& job, const Scan& given, const PreparedAtlas& prepared,
                                     const Volume<Label>& mask,
                                     std::optional<std::size_t> given_lead) {
  const AtlasPyramid& atlas = prepared.pyramid;
  const AtlasDescription& description = atlas.description();
  const HeadClasses known(description.table);
  if (auto reason = why_no_room(given.grid, kHeadSizes.narrowest_part_mm)) return NoHead{*reason};
  const Scan all = for_atlas(job, given, atlas);
  Foreground foreground;
  std::vector<DeviceMap> levels;
  // This thread's heap has its pages mapped already, which halves the foreground's time.
  meanwhile([&] { levels = atlas.upload(job.queue); },
            [&, sampled = SubgridMeans(all.channel(0), job.ignored)] {
              foreground = find_foreground(sampled);
            });
  foreground = clearest_foreground(std::move(foreground), all, job.ignored);
  if (auto reason = why_no_head(foreground)) return NoHead{*reason};
  const HeadPose pose = find_head_pose(job.queue, prepared, levels, foreground);
  const auto inputs_of = [&](const Scan& scan) -> AtlasFitInputs {
    return {scan,       job.ignored, foreground.valid, atlas, levels, atlas.histogram_priors(),
            pose.affine};
  };
  const std::size_t lead = given_lead ? *given_lead : lead_channel(inputs_of(all));
  job.stages.end("affine");

  const Scan scan = all.channel(lead);
  AtlasFit fit(inputs_of(scan));
  const bool is_stripped = blank_share(fit.histograms(), known.soft_tissue) > kStrippedTissue;
  const bool is_csf_blank =
      is_stripped && blank_share(fit.histograms(), known.ventricle) > kBlankVentricles;
  // Around a stripped brain, blank voxels say where it ends. Elsewhere they are a face cut away.
  if (!is_stripped) fit.disregard_blanks();
  if (!fit.fit_coarsely()) return explain_fault("it finds no brain", foreground, given.grid);
  const FitMeasures coarse = fit.measure(description.schedule.class_level);
  job.stages.end("deformation");
  if (const auto fault = fault_of(coarse, description.limits, pose.certainty))
    return explain_fault(*fault + doubt_of_age(coarse), foreground, given.grid);
  fit.fit_finely();
  const FitMeasures measures = fit.measure(0);
  job.stages.end("deformation");

  Head head = head_under(
      job, given, all, prepared, fit, mask,
      {.to_atlas = fit.transform(),
       .valid = foreground.valid,
       .lead = lead,
       .bias = fit.bias_field().estimate(),
       .placement = {in_millimetres(pose.affine, given.grid, scan.grid, description.unit_mm),
                     agrees_with_axes(pose.affine), measures.in_view, measures.volume_ml},
       .measures = measures,
       .is_csf_blank = is_csf_blank,
       .is_stripped = is_stripped});
  if (mask.count() == 0) {
    // The atlas is stiff, so a brain that it has found may reach a little beyond its cranium.
    head.placement.intracranial_ml = std::max(measures.volume_ml, ml_inside(head.scan));
  }
  return head;
}

Head place_head(Job& job, const Scan& given, const PreparedAtlas& prepared,
                const Volume<Label>& mask, HeadRegistration registration) {
  const AtlasPyramid& atlas = prepared.pyramid;
  const Scan all = in_floats(for_atlas(job, given, atlas));
  const Scan scan = all.channel(registration.lead);
  // The samples take only the polynomial out for themselves.
  const BiasEstimate& bias = registration.bias;
  if (bias.detail) divide_detail(scan, *bias.detail, bias.fields.front().zero);
  const std::vector<DeviceMap> levels = atlas.upload(job.queue);
  AtlasFit fit({scan, job.ignored, registration.valid, atlas, levels, atlas.histogram_priors(),
                registration.to_atlas.before()});
  if (!registration.is_stripped) fit.disregard_blanks();
  fit.adopt(registration.to_atlas.field().value(), registration.bias.fields);
  job.stages.end("deformation");
  return head_under(job, given, all, prepared, fit, mask, std::move(registration));
}

std::string doubt_of_age(const FitMeasures& measures) {
  if (measures.volume_ml < kHeadSizes.newborn_brain_ml || measures.volume_ml > kHeadSizes.infant_ml)
    return "";
  return fmt::format(
      "; a cranium of {:.0f} ml may be an infant's, whose brain the adult atlas does not suit",
      measures.volume_ml);
}

MemoryNeed memory_to_find_head() {
  // The user's mask and the brain's take a byte each, and each tissue has its prior and its label.
  return {.lasting = 2 + 2 * kTissues, .passing = 1};
}

double seconds_to_find_head(const Grid& grid) {
  return why_no_room(grid, kHeadSizes.narrowest_part_mm) ? 0 : atlas_seconds(grid.extent);
}

Error head_misfit(const std::string& fault) {
  return input_error("the atlas does not fit: " + fault,
                     "Check that it is an MR scan of a head, with its true voxel size; or give "
                     "--atlas none and a mask of the brain, to label by intensity alone");
}

}  // namespace voxseg
