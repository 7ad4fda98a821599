#include "core/atlas/atlas_fit.hpp"

#include <cmath>

namespace voxseg {
namespace {

/// With fewer coarse samples in the organ, the 35 terms of a bias field would be loose.
constexpr std::size_t kLeastOrganSamples = 200;

/// Under a fixed atlas, the histograms have settled after so many iterations of EM.
constexpr int kAdoptingIterations = 8;

}  // namespace

Grid in_atlas_units(Grid grid, double unit_mm) {
  constexpr double kStepsPerUnit = 0x1p12;
  grid.origin = {};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    // Adding 0 turns -0 into 0.
    for (double& own : grid.steps[axis])
      own = std::rint(own / unit_mm * kStepsPerUnit) / kStepsPerUnit + 0.0;
    grid.origin =
        grid.origin - static_cast<double>(grid.extent.axes()[axis] - 1) / 2 * grid.steps[axis];
  }
  return grid;
}

Affine in_millimetres(const Affine& affine, const Grid& given, const Grid& in_units,
                      double unit_mm) {
  return {affine.rows, unit_mm * affine(in_units.origin - 1 / unit_mm * given.origin)};
}

double blank_share(const HistogramClasses& histograms, std::size_t k) {
  return histograms.count(histograms.bins() - 1, k) / std::max(histograms.count(k), 1.0);
}

AtlasFit::AtlasFit(const AtlasFitInputs& inputs)
    : inputs_(inputs),
      schedule_(inputs.atlas.description().schedule),
      histograms_(LatticeSamples::bin_count(inputs.scan.channels()), inputs.priors),
      registration_(*inputs.scan.queue, inputs.atlas.box(), schedule_.stiffness) {
  take_samples(schedule_.coarse.front().sample_spacing);
  // The first iteration estimates histograms from the priors alone, and the second classifies by
  // them.
  em_iteration(schedule_.class_level);
  em_iteration(schedule_.class_level);
}

void AtlasFit::take_samples(double spacing, std::span<const BiasPolynomial> fields) {
  const Scan& scan = inputs_.scan;
  metric_.reset();
  samples_.reset();
  const NodesInScan nodes = nodes_in_scan(registration_.box().lattice(spacing),
                                          inputs_.affine * Affine::of(scan.grid), inputs_.valid);
  samples_.emplace(
      scan, inputs_.ignored,
      voxels_at_nodes(*scan.queue, nodes, scan.grid.extent, inputs_.atlas.near_organ()));
  if (!fields.empty()) samples_->correct(fields);
  metric_.emplace(*scan.queue, samples_->points().lattice, samples_->points().nodes, histograms_);
  binning_ = samples_->bin(blanks_count_, inputs_.tolerances, metric_->bins());
}

void AtlasFit::em_iteration(std::size_t level, double pseudo_counts) {
  metric_.value()
      .against(inputs_.levels[level], pseudo_counts)
      .evaluate(registration_.displacement());
}

void AtlasFit::refine_bias(int degree) {
  em_iteration(schedule_.class_level);
  bias_.value().refine(likeliest_classes(), degree);
  samples_.value().correct(bias_field().polynomials());
  // The correction has moved the samples, so the bins and the histograms are found anew.
  binning_ = samples().bin(blanks_count_, inputs_.tolerances, metric_.value().bins());
  em_iteration(schedule_.class_level);
}

void AtlasFit::run(const DeformationStep& step) {
  if (static_cast<float>(step.sample_spacing) != samples().points().lattice.spacing)
    take_samples(step.sample_spacing, bias_field().polynomials());
  registration_.refine(step.node_spacing);
  registration_.iterate(metric_.value().against(inputs_.levels[step.level], step.pseudo_counts),
                        step.steps);
  if (step.bias_degree > 0 && estimates_bias_) refine_bias(step.bias_degree);
}

bool AtlasFit::fit_coarsely(bool estimates_bias) {
  estimates_bias_ = estimates_bias;
  bias_.emplace(inputs_.scan, samples(), likeliest_classes(), inputs_.atlas.description().table);
  if (bias_->size() < kLeastOrganSamples) return false;
  for (const DeformationStep& step : schedule_.coarse) run(step);
  return true;
}

void AtlasFit::fit_finely() {
  for (const DeformationStep& step : schedule_.fine) run(step);
}

void AtlasFit::adopt(const DisplacementField& displacement,
                     std::span<const BiasPolynomial> fields) {
  registration_.assign(displacement);
  const DeformationStep& last = schedule_.fine.back();
  take_samples(schedule_.coarse.back().sample_spacing, fields);
  for (int i = 0; i < kAdoptingIterations; ++i) em_iteration(schedule_.class_level);
  for (int i = 0; i < last.steps; ++i) em_iteration(last.level, last.pseudo_counts);
  take_samples(last.sample_spacing, fields);
  update_histograms();
}

HistogramClasses AtlasFit::by_priors(std::size_t level) {
  return metric_.value().against(inputs_.levels[level]).by_priors(registration_.displacement());
}

FitMeasures AtlasFit::measure(std::size_t level) {
  // The volume is integrated after the affine map, on the lattice of the coarse samples.
  const NodesInScan nodes =
      nodes_in_scan(inputs_.atlas.box().lattice(schedule_.coarse.front().sample_spacing),
                    inputs_.affine * Affine::of(inputs_.scan.grid), inputs_.valid);
  const AtlasDescription& description = inputs_.atlas.description();
  const ZoneNodes zone = count_zone(*inputs_.scan.queue, inputs_.levels[schedule_.class_level],
                                    description.table.within(description.limits.zone, 1),
                                    registration_.displacement(), nodes);
  return measure_fit(description, inputs_.affine, zone, by_priors(level));
}

void AtlasFit::update_histograms() {
  em_iteration(schedule_.fine.back().level, schedule_.fine.back().pseudo_counts);
}

std::vector<std::uint8_t> AtlasFit::likeliest_classes() const {
  return metric_.value().likeliest_classes();
}

std::vector<float> AtlasFit::likelihoods() const {
  return histograms_.sharpened(schedule_.fine.back().pseudo_counts);
}

PlacedAtlas AtlasFit::finish(std::size_t blurred_level) {
  metric_.reset();
  samples_.reset();
  return {inputs_.levels[0], &inputs_.atlas.atlas().labels, inputs_.levels[blurred_level],
          inputs_.affine * Affine::of(inputs_.scan.grid), registration_.displacement()};
}

}  // namespace voxseg
