#include "core/recipes/atlas/organ.hpp"

#include "core/atlas/atlas_fit.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/atlas/organ_pose.hpp"

namespace voxseg {
namespace {

/// Chosen on made-up organs, and on real heads under an atlas of the brain alone.
struct OrganParameters {
  /// The most samples of a class's core, and of the surroundings.
  std::size_t core_samples = 1 << 12;
  /// The level of the pyramid that blurs the priors.
  std::size_t blurred_level = 1;
  /// A fit's evidence is its search's score times this power of its contrast after the coarse
  /// steps.
  float contrast_power = 0.2F;
};
constexpr OrganParameters kOrgan;

/// The table's, but the tissue around the organ shares the histogram of the outermost background.
std::vector<HistogramPrior> bare_priors(const LabelTable& table) {
  std::vector<HistogramPrior> priors = table.histogram_priors();
  for (std::size_t k = 0; k < priors.size(); ++k) {
    const Zone zone = table.intensity_classes[k].zone;
    if (zone == Zone::margin || zone == Zone::surroundings) priors[k].group = 0;
  }
  return priors;
}

/// One account of what surrounds the organ, with the pose and the coarse steps that follow from it.
struct Hypothesis {
  std::vector<HistogramPrior> priors;
  OrganPose pose = {};
  /// It is null if the organ had too few samples.
  std::unique_ptr<AtlasFit> fit = nullptr;
  FitMeasures measures = {};

  /// The scores of searches are comparable only if they had the same samples.
  [[nodiscard]] double evidence(bool counts_score) const {
    constexpr double kLeastBits = 1e-6;
    if (fit == nullptr) return -HUGE_VAL;
    double contrast = 1;
    for (const double bits : measures.contrast_bits) contrast *= std::max(bits, kLeastBits);
    return (counts_score ? pose.score : 1) *
           portable_power(static_cast<float>(contrast), kOrgan.contrast_power);
  }
};

/// Fits the hypotheses that the scan allows, and keeps the best. In the first, the organ lies in a
/// bed of other tissue. But a bare organ would then shrink until its outer layer is that bed, so in
/// the second it is bare. And one in a body may swell towards the body's outline, so the third
/// leaves out the air around that.
Hypothesis fit_coarsely(Job& job, const Scan& scan, const AtlasPyramid& atlas,
                        std::span<const DeviceMap> levels, bool estimates_bias) {
  const AtlasDescription& description = atlas.description();
  const LabelTable& table = description.table;
  const std::optional<OrganSearch> search = plan_search(scan, job.ignored, atlas);
  if (!search) throw organ_misfit("it finds no organ");
  const auto posed = [&](const ScatteredSamples& samples, std::vector<HistogramPrior> priors) {
    const OrganPose pose = choose_pose(
        search_poses(job.queue, atlas, levels, priors, samples, search->starts, search->rounds));
    return Hypothesis{std::move(priors), pose};
  };
  Hypothesis in_bed = posed(search->samples, table.histogram_priors());
  std::optional<Hypothesis> bare;
  std::optional<Hypothesis> in_body;
  if (search->may_be_bare) bare = posed(search->samples, bare_priors(table));
  if (search->body) in_body = posed(*search->body, table.histogram_priors());
  job.stages.end("affine");

  const auto deform = [&](Hypothesis& own) {
    auto fit = std::make_unique<AtlasFit>(
        AtlasFitInputs{scan, job.ignored, Bounds::of(scan.grid.extent), atlas, levels, own.priors,
                       own.pose.affine, search->tolerances});
    if (!fit->fit_coarsely(estimates_bias)) return;
    own.measures = fit->measure(description.schedule.class_level);
    own.fit = std::move(fit);
  };
  deform(in_bed);
  if (bare) {
    deform(*bare);
    if (bare->evidence(true) > in_bed.evidence(true)) return std::move(*bare);
    // The device then never holds more than two fits.
    bare.reset();
  }
  if (in_body) {
    deform(*in_body);
    if (in_body->evidence(false) > in_bed.evidence(false)) return std::move(*in_body);
  }
  if (in_bed.fit == nullptr) throw organ_misfit("it finds no organ");
  return in_bed;
}

std::vector<VoxelList> cores_of(const LatticeSamples& samples,
                                std::span<const std::uint8_t> classes, const LabelTable& table) {
  const std::vector<Label> output_classes = label_classes(table).output_classes;
  const VoxelList voxels = samples.read_voxels();
  std::vector<VoxelList> cores;
  while (cores.size() < table.classes.size()) {
    const auto members = items_where(classes.size(), [&](std::size_t i) {
      return classes[i] != kNoClass && output_classes[classes[i]] == cores.size() + 1;
    });
    cores.push_back(items_at(voxels, at_most_of(members, kOrgan.core_samples)));
  }
  return cores;
}

/// The samples of the margin, but not of its innermost class, whose voxels are mixed with the
/// organ.
std::vector<float> sample_surroundings(const LatticeSamples& samples,
                                       std::span<const std::uint8_t> classes,
                                       const LabelTable& table, const Scan& scan) {
  const std::vector<IntensityClass>& all = table.intensity_classes;
  const auto innermost = std::ranges::find(all, Zone::margin, &IntensityClass::zone) - all.begin();
  const auto chosen = at_most_of(items_where(samples.size(),
                                             [&](std::size_t i) {
                                               return classes[i] != kNoClass &&
                                                      classes[i] != innermost &&
                                                      all[classes[i]].zone == Zone::margin;
                                             }),
                                 kOrgan.core_samples);
  const std::vector<float> means = samples.read().means;
  std::vector<float> values;
  for (std::size_t channel = 0; channel < scan.channels(); ++channel) {
    for (const std::uint32_t i : chosen)
      values.push_back(scan.calibrations[channel].zero() + means[channel * samples.size() + i]);
  }
  return values;
}

}  // namespace

Error organ_misfit(const std::string& fault) {
  return input_error(
      "the atlas does not fit: " + fault,
      "Check that the scan shows what the atlas's maps did, with its true voxel size");
}

LabelClasses label_classes(const LabelTable& table) {
  LabelClasses found{{},
                     std::vector<Label>(table.intensity_classes.size()),
                     std::vector<float>(table.intensity_classes.size(), 1),
                     std::vector<std::uint16_t>(table.classes.size() + 1)};
  std::vector<float> counts(table.intensity_classes.size());
  for (const std::uint16_t structure : table.structure_indices()) {
    const AtlasLabel& label = table.labels[found.labels.size()];
    const auto output = static_cast<Label>(label.classes.empty() ? 0 : label.classes.front());
    found.labels.push_back({output, structure, label.weight});
    found.output_classes[label.intensity_class] = output;
    float& mean = found.class_weights[label.intensity_class];
    mean += (label.weight - mean) / ++counts[label.intensity_class];
    if (found.fallbacks[output] == 0) found.fallbacks[output] = structure;
  }
  return found;
}

Organ find_organ(Job& job, const Scan& given, const AtlasPyramid& atlas, bool estimates_bias) {
  const AtlasDescription& description = atlas.description();
  if (std::ranges::min(given.grid.extent.axes()) < 3)
    throw organ_misfit("it has fewer than 3 slices");
  Scan scan = given;
  scan.grid = in_atlas_units(given.grid, description.unit_mm);
  if (auto reason = why_other_scale(scan.grid)) throw organ_misfit(*reason);
  const std::vector<DeviceMap> levels = atlas.upload(job.queue);
  const Hypothesis found = fit_coarsely(job, scan, atlas, levels, estimates_bias);
  const OrganPose& pose = found.pose;
  const FitMeasures& measures = found.measures;
  AtlasFit& fit = *found.fit;
  if (const auto fault = fault_of(measures, description.limits, pose.certainty))
    throw organ_misfit(*fault);
  fit.fit_finely();
  job.stages.end("deformation");

  fit.update_histograms();
  const std::vector<std::uint8_t> classes = fit.likeliest_classes();
  std::vector<VoxelList> cores = cores_of(fit.samples(), classes, description.table);
  std::vector<float> surroundings =
      sample_surroundings(fit.samples(), classes, description.table, scan);
  job.result.atlas = {in_millimetres(pose.affine, given.grid, scan.grid, description.unit_mm),
                      agrees_with_axes(pose.affine), measures.in_view};
  job.result.quality = registration_quality(measures, description.limits);
  if (const auto warning = coverage_warning(measures, description.limits))
    job.result.warnings.push_back(*warning);
  return {fit.finish(kOrgan.blurred_level), *job.result.atlas, fit.bias_field().estimate(),
          std::move(cores), std::move(surroundings)};
}

Scan near_to(const Organ& organ, const Scan& scan, const LabelTable& table) {
  return with_labels(scan, near_organ(scan, organ.atlas, label_classes(table)));
}

}  // namespace voxseg
