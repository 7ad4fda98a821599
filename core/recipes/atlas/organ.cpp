#include "core/recipes/atlas/organ.hpp"

#include "core/atlas/atlas_fit.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/recipes/atlas/organ_hypotheses.hpp"

namespace voxseg {
namespace {

/// Chosen on made-up organs, and on real heads under an atlas of the brain alone.
struct OrganParameters {
  /// The most samples of a class's core, and of the surroundings.
  std::size_t core_samples = 1 << 12;
  /// The level of the pyramid that blurs the priors.
  std::size_t blurred_level = 1;
};
constexpr OrganParameters kOrgan;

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
  const OrganHypothesis found = best_hypothesis(job, scan, atlas, levels, estimates_bias);
  if (found.fit == nullptr) throw organ_misfit("it finds no organ");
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
  for (const auto& warning : {found.warning, coverage_warning(measures, description.limits)}) {
    if (warning) job.result.warnings.push_back(*warning);
  }
  return {fit.finish(kOrgan.blurred_level), *job.result.atlas, fit.bias_field().estimate(),
          std::move(cores), std::move(surroundings)};
}

Scan near_to(const Organ& organ, const Scan& scan, const LabelTable& table) {
  return with_labels(scan, near_organ(scan, organ.atlas, label_classes(table)));
}

}  // namespace voxseg
