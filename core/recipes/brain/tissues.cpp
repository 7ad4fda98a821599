#include "core/recipes/brain/tissues.hpp"

#include "core/recipes/steps.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md, and on BrainWeb.
struct TissueParameters {
  /// The smallest nucleus then has some tens of samples.
  std::size_t samples = 1 << 15;
  std::size_t least_samples = 100;
  /// With fewer, chance alone moves the volumes of the nuclei by a per cent between two visits.
  std::size_t samples_of_visit = 1 << 18;
  /// The weight of the template's means against a visit's own. A blur moves the border of grey and
  /// white matter one way under the first alone, and about as far the other way under the second.
  float template_weight = 0.5F;
  /// The degrees of the steps that fit a further channel's bias field.
  std::array<int, 5> bias_degrees{1, 2, 3, 4, 4};
  /// The Markov field's beta, as a proportion of its default. The costs of a mixed voxel's two
  /// classes differ little, and the default would erase thin sulci.
  double beta_factor = 0.5;
};
constexpr TissueParameters kTissueFit;

/// Fits a channel's field to the pure voxels of grey and white matter, and divides it out of its
/// samples. Those that equal `missing` do not count.
void fit_channel_bias(BiasField& field, std::size_t channel, std::span<float> samples,
                      float missing, std::span<const std::uint8_t> components,
                      const LabelTable& table) {
  const std::vector<float> given(samples.begin(), samples.end());
  std::vector<Label> labels(given.size(), kOutside);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i] != missing) labels[i] = table.bias_label(components[i]);
  }
  for (const int degree : kTissueFit.bias_degrees) {
    field.refine(channel, samples, labels, degree, BiasOutliers::left_out);
    field.correct(channel, given, samples);
  }
}

/// Finds the fields of all channels but the lead, and divides them out of the scan and of its
/// samples at the voxels. Returns all channels' fields.
BiasEstimate divide_other_biases(const Scan& scan, const Head& head, const VoxelList& voxels,
                                 std::span<float> samples, std::span<const std::uint8_t> components,
                                 const LabelTable& table) {
  Scan magnitudes = scan;
  magnitudes.calibrations = head.magnitudes;
  BiasField field(magnitudes, voxels);
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    if (i == head.lead) continue;
    fit_channel_bias(field, i, samples.subspan(i * voxels.size(), voxels.size()),
                     scan.calibrations[i].zero(), components, table);
    divide_bias(scan.channel(i), field.polynomials().subspan(i, 1));
  }
  BiasEstimate all = field.estimate();
  all.fields[head.lead] = head.bias.fields.front();
  all.ranges[head.lead] = head.bias.ranges.front();
  all.detail = head.bias.detail;
  all.detailed_channel = head.lead;
  return all;
}

/// Draws the lead channel's means of grey and white matter towards those of a subject's template.
/// That of CSF follows the scan's noise, which the visits do not share.
void tie_means(MixelModel& model, std::span<const float> shared, const Head& head,
               const LabelTable& table) {
  for (std::size_t k = 0; k < shared.size(); ++k) {
    if (!table.intensity_classes[k].bias_class) continue;
    float& mean = model.means[k * model.channels.size() + head.lead];
    mean += kTissueFit.template_weight * (shared[k] + head.magnitudes[head.lead].zero() - mean);
  }
}

Model gaussians_of(const TissueModel& model, const LabelTable& table, const Scan& scan) {
  const HeadClasses known(table);
  Model gaussians{.is_full = true, .classes = {}};
  for (const Tissue tissue : {kCsf, kGreyMatter, kWhiteMatter}) {
    Gaussian& own =
        gaussians.classes.emplace_back(Gaussian{static_cast<int>(tissue) + 1,
                                                1.0 / kTissues,
                                                {},
                                                std::vector<double>(triangle(scan.channels())),
                                                table.classes[tissue]});
    for (std::size_t i = 0; i < scan.channels(); ++i) {
      const Calibration& calibration = scan.calibrations[i];
      const TypicalMeans means(model.mixels, known, i);
      own.mean.push_back(calibration.value(std::array{means.csf, means.grey, means.white}[tissue]));
      const double sd = model.mixels.sd(i) * calibration.scale;
      own.covariance[triangle(i) + i] = sd * sd;
    }
  }
  return gaussians;
}

}  // namespace

TissueModel fit_tissues(FitState& state, const Head& head, const LabelTable& table,
                        const FitOptions& options, std::span<const float> shared_means) {
  const Scan& scan = state.scan;
  const VoxelList voxels = sample_voxels(
      state.fitted(), !shared_means.empty() ? kTissueFit.samples_of_visit : kTissueFit.samples);
  if (voxels.size() < kTissueFit.least_samples)
    throw head_misfit("it finds too little grey or white matter");
  const Scan lead = scan.channel(head.lead);
  if (state.corrects_bias) {
    head.bias.divide(lead);
    state.bias = head.bias;
  }
  MixelSamples samples{samples_at(lead, voxels), bytes_at(scan, head.atlas.priors, voxels),
                       bytes_at(scan, head.atlas.likeliest, voxels)};
  std::vector<float> zeros;
  for (const Calibration& calibration : scan.calibrations) zeros.push_back(calibration.zero());
  const TissueModelOptions wanted{options.partial_volume, options.prior_weight, head.lead,
                                  head.is_csf_blank};
  TissueModel model = fit_tissue_model(*scan.queue, table, samples, zeros[head.lead], wanted);
  if (scan.channels() > 1) {
    const std::vector<std::uint8_t> components =
        pure_components(*scan.queue, model.mixels, samples);
    samples.values = samples_at(scan, voxels);
    if (state.corrects_bias)
      state.bias = divide_other_biases(scan, head, voxels, samples.values, components, table);
    model = fit_tissue_model(*scan.queue, table, samples, model, components, zeros, wanted);
  }
  // The template's are those of corrected scans.
  if (state.corrects_bias) tie_means(model.mixels, shared_means, head, table);
  state.model = gaussians_of(model, table, scan);
  state.has_pure_classes = true;
  return model;
}

FitState label_by_costs(Job& job, FitState& state, const Volume<PriorCode>& costs) {
  // The tuned kernels add a Gaussian's cost to a prior's. With classes that are alike, in one
  // channel, the costs alone decide.
  FitState field = state;
  field.scan = state.scan.channel(0);
  field.statistics.calibrations.resize(1);
  field.statistics.channels.resize(1);
  field.model = model_around(std::vector(kTissues, std::vector{state.statistics.channels[0].mean}),
                             field.statistics);
  field.covariance = Covariance::diagonal;
  field.is_fixed = true;
  field.priors = {costs, 1 / kPriorStepsPerBit};
  FitOptions options = job.options.fit;
  options.mrf.beta =
      options.mrf.beta.value_or(kTissueFit.beta_factor * with_defaults(options.mrf).beta.value());
  field.has_costs = true;
  label_voxels(job, field, options);
  state.beta = field.beta;
  state.sweeps = field.sweeps;
  return field;
}

}  // namespace voxseg
