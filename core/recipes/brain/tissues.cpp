#include "core/recipes/brain/tissues.hpp"

#include <algorithm>
#include <cmath>

#include "core/model/anchors.hpp"
#include "core/model/priors.hpp"
#include "core/recipes/brain/head.hpp"
#include "core/recipes/shared_atlas.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md.
struct TissueParameters {
  /// The most samples in a tissue's core.
  std::size_t core_samples = 1 << 12;
  /// Young subjects' ventricles are so narrow that most of their voxels are mixed. This proportion
  /// of them, the least like grey matter, counts as pure CSF.
  double purest_csf = 0.15;
  /// A stripped scan has lost its CSF if |CSF - GM| < least_csf_contrast |WM - GM|, for the
  /// tissues' medians. CSF then gets the mean that it has in a T1: GM - usual_csf_contrast (WM -
  /// GM).
  double least_csf_contrast = 0.8;
  double usual_csf_contrast = 2;

  // A tissue with the prior p, at a voxel where deep grey matter has the posterior q, costs
  //
  //   penalty max(q - penalty_from, 0) - log2 min(p / saturation + gain max(q - gain_from, 0), 1)
  //
  // bits. So the atlas only rules tissues out, and the intensities decide among the rest.

  /// From these priors on, a tissue costs nothing. White matter must be nearly certain where a mix
  /// of the other two looks like it.
  float saturation_csf = 0.3F;
  float saturation_grey = 0.1F;
  float saturation_white = 0.1F;
  float saturation_white_between = 1;
  /// Only grey matter has a gain, which frees it of its cost as q rises from 0.2 to 0.4. Only white
  /// matter has a penalty, in bits for a q of 1.
  float deep_gain = 5;
  float deep_gain_from = 0.2F;
  float deep_penalty = 42;
  float deep_penalty_from = 0.45F;
  /// These costs are multiplied by max(1, d / this), where d is the log2 likelihood ratio of grey
  /// to white matter at pure grey matter. They so still count in a scan with little noise.
  double contrast_bits = 7;

  /// Thresholds on the brain's probability in a blurred atlas. The mask takes in CSF above `near`,
  /// and any voxel above `enclosed`. Each is a linear ramp with this slope.
  MaskRule mask{.near = 0.17F, .enclosed = 0.3F, .slope = 5};
};
constexpr TissueParameters kTissueRules;

/// For each channel.
std::vector<float> medians_of(const LatticeSamples& samples, std::span<const std::uint32_t> chosen,
                              std::size_t channels) {
  std::vector<float> all;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    std::vector<float> values;
    for (const std::uint32_t i : chosen) values.push_back(samples.value(i, channel));
    all.push_back(values.empty() ? 0 : median_of(values));
  }
  return all;
}

/// The distance between two tissues' medians, summed over the channels in their own sds.
double contrast_between(const Anchors& anchors, Tissue a, Tissue b,
                        const IntensityStatistics& statistics) {
  double sum = 0;
  for (std::size_t i = 0; i < statistics.channels.size(); ++i)
    sum += std::abs(anchors.median(a)[i] - anchors.median(b)[i]) / statistics.channels[i].sd;
  return sum;
}

}  // namespace

TissueCores find_cores(const LatticeSamples& samples, std::span<const std::uint8_t> classes,
                       const LabelTable& table, std::size_t channels) {
  const HeadClasses known(table);
  const auto some_of = [&](auto... wanted) {
    return at_most_of(
        samples.select(classes, [&](std::size_t k) { return ((k == wanted) || ...); }),
        kTissueRules.core_samples);
  };
  const std::vector<std::uint32_t> grey = some_of(known.cortex, known.cerebellar_cortex);
  const std::vector<std::uint32_t> white = some_of(known.white_matter, known.brain_stem);
  std::vector<std::uint32_t> csf = some_of(known.ventricle);
  const std::vector<float> of_grey = medians_of(samples, grey, channels);
  const std::vector<float> of_white = medians_of(samples, white, channels);
  const std::vector<float> of_csf = medians_of(samples, csf, channels);

  // The projection onto the line from CSF to grey matter.
  const auto likeness_to_grey = [&](std::uint32_t i) {
    double sum = 0;
    for (std::size_t k = 0; k < channels; ++k) {
      const double unit = std::abs(of_grey[k]) + std::abs(of_csf[k]) + 1e-30;
      sum += samples.value(i, k) / unit * ((of_grey[k] - of_csf[k]) / unit);
    }
    return sum;
  };
  std::ranges::stable_sort(csf, {}, likeness_to_grey);
  csf.resize(static_cast<std::size_t>(kTissueRules.purest_csf * static_cast<double>(csf.size())));

  bool is_white_between = !csf.empty();
  for (std::size_t k = 0; k < channels; ++k)
    is_white_between &= (of_white[k] < of_grey[k]) == (of_csf[k] < of_grey[k]);
  return {{samples.voxels_at(csf), samples.voxels_at(grey), samples.voxels_at(white)},
          is_white_between};
}

LabelRules tissue_rules(const LabelTable& table, const TissueCores& cores, bool is_stripped) {
  const TissueParameters& own = kTissueRules;
  LabelRules rules{{}, {}, {}, own.mask};
  const std::size_t outer_csf = HeadClasses(table).csf;
  for (const AtlasLabel& label : table.labels) {
    LabelRole role{.classes = {},
                   .weight = label.weight,
                   .is_inside = !label.classes.empty(),
                   .is_margin = label.intensity_class == outer_csf,
                   .goes_by_posterior = label.goes_by_posterior};
    for (const int tissue : label.classes) role.classes.at[tissue - 1] = 1;
    // Where a mask reaches beyond the brain, CSF is the least wrong of the three.
    if (!role.is_inside) role.classes.at[kCsf] = 1;
    rules.roles.push_back(role);
  }
  rules.prior_costs[kCsf] = {.saturation = own.saturation_csf};
  rules.prior_costs[kGreyMatter] = {
      .saturation = own.saturation_grey, .gain = own.deep_gain, .gain_from = own.deep_gain_from};
  rules.prior_costs[kWhiteMatter] = {
      .saturation = cores.is_white_between ? own.saturation_white_between : own.saturation_white,
      .penalty = own.deep_penalty,
      .penalty_from = own.deep_penalty_from};
  // A stripped scan has its own outline.
  if (!is_stripped) rules.in_organ = table.within(Zone::organ, 1.0F / kCellWeight);
  return rules;
}

void anchor_tissues(FitState& state, const TissueCores& cores, bool is_stripped,
                    const LabelTable& table, double prior_weight) {
  const IntensityStatistics& statistics = state.statistics;
  Anchors anchors(state, cores.voxels);
  if (!anchors.has(kGreyMatter) || !anchors.has(kWhiteMatter))
    throw head_misfit("it finds too little grey or white matter");
  // In a head that is not stripped, a low contrast of CSF is real, as in a proton-density scan.
  const bool is_distinct = contrast_between(anchors, kCsf, kGreyMatter, statistics) >
                           kTissueRules.least_csf_contrast *
                               contrast_between(anchors, kWhiteMatter, kGreyMatter, statistics);
  if (!anchors.has(kCsf) || (is_stripped && !is_distinct)) {
    std::vector<double> csf = anchors.median(kGreyMatter);
    for (std::size_t i = 0; i < csf.size(); ++i)
      csf[i] -= kTissueRules.usual_csf_contrast * (anchors.median(kWhiteMatter)[i] - csf[i]);
    anchors.replace(kCsf, std::move(csf));
  }
  state.model = anchors.model();
  for (std::size_t k = 0; k < kTissues; ++k) state.model.classes[k].name = table.classes[k];

  const ClassTerms terms(state.model, statistics.calibrations, Weights::left_out);
  const double bits = bits_between(terms, kGreyMatter, kWhiteMatter);
  state.priors = weigh_priors(state.prior_codes, prior_weight);
  state.priors.unit *= static_cast<float>(std::max(bits / kTissueRules.contrast_bits, 1.0));
}

LabelVolume find_structures(const Scan& scan, const Volume<std::uint8_t>& likeliest_labels,
                            const LabelTable& table, const Model& tissues) {
  const std::vector<std::uint16_t> indices = table.structure_indices();
  const auto outer_csf =
      std::ranges::find(table.labels, HeadClasses(table).csf, &AtlasLabel::intensity_class);
  std::vector<Label> structures;
  for (std::size_t tissue = 0; tissue < kTissues; ++tissue) {
    for (const std::uint16_t index : indices) {
      // Where a mask reaches beyond the atlas's brain, only CSF has a structure.
      const bool is_beyond = index == 0 && tissue == kCsf && outer_csf != table.labels.end();
      structures.push_back(
          static_cast<Label>(is_beyond ? indices[outer_csf - table.labels.begin()] : index));
    }
  }
  return measure_regions(scan, choose_structures(scan, likeliest_labels, structures),
                         structures_of(table), {tissues.is_full, {tissues.classes[kGreyMatter]}});
}

}  // namespace voxseg
