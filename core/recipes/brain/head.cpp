#include "core/recipes/brain/head.hpp"

#include <fmt/core.h>

#include "core/atlas/atlas_fit.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/brain/head_pose.hpp"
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
};
constexpr HeadSizes kHeadSizes;

/// Single voxels get a tempered posterior, prior times likelihood^this, because the registration
/// has used their intensities already. Chosen on the real heads of docs/accuracy.md.
constexpr float kTempering = 0.3F;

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
    return {"it is made of even regions, as a phantom is, and the atlas does not fit it"};
  if (!foreground.is_cut && foreground.volume_ml < kHeadSizes.newborn_brain_ml)
    return {"it is smaller than a newborn's brain, and the atlas does not fit it"};
  if (const auto reason = why_no_room(grid, kHeadSizes.narrowest_head_mm))
    return {*reason + ", and the atlas does not fit it"};
  return {fault, true};
}

/// Whether blank voxels stand where most of the scalp and the face should be.
bool is_stripped(const HistogramClasses& histograms, const HeadClasses& classes) {
  return 2 * histograms.count(histograms.bins() - 1, classes.soft_tissue) >
         histograms.count(classes.soft_tissue);
}

/// From the finished fit to each voxel's priors, and to the mask.
Head apply_atlas(const Job& job, const Scan& scan, const AtlasPyramid& atlas, AtlasFit& fit,
                 const Volume<Label>& mask, bool stripped) {
  const LabelTable& table = atlas.description().table;
  TissueCores cores = find_cores(fit.samples(), fit.classify_samples(), table, scan.channels());
  std::vector<float> likelihoods = fit.likelihoods();
  raise_to_power(likelihoods, kTempering);
  const AtlasPosteriors posteriors =
      weigh_labels(scan, fit.finish(atlas.description().schedule.outline_level),
                   {fit.bias_field().polynomials(), fit.binning().splits(), likelihoods},
                   tissue_rules(table, cores, stripped), mask, job.ignored,
                   job.options.wants(Output::structures));
  const bool fills_blanks = !stripped && job.inputs.lacks_only_zeros;
  return {.scan = mask.count() > 0
                      ? masked(scan, mask)
                      : with_labels(scan, majority_mask(scan, posteriors.inside, fills_blanks)),
          .placement = {},
          .warnings = {},
          .bias = fit.bias_field().estimate(),
          .priors = posteriors.priors,
          .likeliest_labels = posteriors.likeliest,
          .cores = std::move(cores),
          .is_stripped = stripped};
}

}  // namespace

std::variant<Head, NoHead> find_head(Job& job, const Scan& given, const AtlasPyramid& atlas,
                                     const Volume<Label>& mask) {
  const AtlasDescription& description = atlas.description();
  if (auto reason = why_no_room(given.grid, kHeadSizes.narrowest_part_mm)) return NoHead{*reason};
  Scan scan = given;
  scan.grid = in_atlas_units(given.grid, description.unit_mm);
  const Foreground foreground = find_foreground(scan, job.ignored);
  if (auto reason = why_no_head(foreground)) return NoHead{*reason};
  const std::vector<DeviceMap> levels = atlas.upload(job.queue);
  const HeadPose pose = find_head_pose(job.queue, atlas, levels, foreground);
  job.stages.end("affine");

  AtlasFit fit(
      {scan, job.ignored, foreground.valid, atlas, levels, atlas.histogram_priors(), pose.affine});
  // Around a stripped brain, blank voxels say where it ends. Elsewhere they are a face cut away.
  const bool stripped = is_stripped(fit.histograms(), HeadClasses(description.table));
  if (!stripped) fit.disregard_blanks();
  const std::optional<std::string> fault =
      fit.fit_coarsely() ? fault_of(fit.measure(description.schedule.class_level),
                                    description.limits, pose.certainty)
                         : "it finds no brain";
  job.stages.end("deformation");
  if (fault) return explain_fault(*fault, foreground, given.grid);
  fit.fit_finely();
  const FitMeasures measures = fit.measure(0);
  job.stages.end("deformation");

  Head head = apply_atlas(job, scan, atlas, fit, mask, stripped);
  head.scan.grid = given.grid;
  // The atlas is stiff, so a brain that it has found may reach a little beyond its cranium.
  const std::size_t brain_voxels = mask.count() > 0 ? 0 : head.scan.domain->inside_voxels();
  const double brain_ml = static_cast<double>(brain_voxels) * given.grid.voxel_volume_mm3() / 1000;
  head.placement = {in_millimetres(pose.affine, given.grid, scan.grid, description.unit_mm),
                    agrees_with_axes(pose.affine), measures.in_view,
                    std::max(measures.volume_ml, brain_ml)};
  if (!head.placement.agrees_with_axes)
    head.warnings.emplace_back(
        "the head does not lie as its header says; the labels allow for that");
  if (const auto warning = coverage_warning(measures, description.limits))
    head.warnings.push_back(*warning);
  job.stages.end("atlas");
  return head;
}

MemoryNeed memory_to_find_head(const SegmentOptions& options) {
  // The user's mask and the brain's take a byte each, and each tissue has its prior and its label.
  const std::size_t per_tissue = options.wants(Output::structures) ? 2 : 1;
  return {.lasting = 2 + per_tissue * kTissues, .passing = 1};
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
