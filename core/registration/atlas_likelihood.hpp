// The metric between a scan and a probabilistic atlas: the log-likelihood of the scan's samples,
//
//   sum over samples i of  log(e + sum over classes k of  prior_k(T(x_i)) p(b_i | k) / p(b_i)),
//
// where T takes the sample's position x_i to the atlas, and b_i is the bin of its intensity. The
// outlier term e, ProbabilityCells::kOutliers, bounds what one sample can cost. This is
// registration within a generative model, as in SPM (Ashburner and Friston 2005) and SAMSEG (Puonti
// et al. 2016), but with histograms for p(b | k). Its mean is close to the mutual information of
// class and bin, so nothing is assumed of the contrast.
//
// Each evaluation is also an E-step and an M-step for those histograms.
#pragma once

#include "core/model/histogram_classes.hpp"
#include "core/registration/metric.hpp"

namespace voxseg {

/// The metric of a displacement. Each class's likelihood ratios are raised to its exponent, which
/// narrows its histogram.
class LatticeLikelihood final : public DenseMetric {
 public:
  /// The samples lie at these nodes of a lattice in the atlas's space, and are to be binned. The
  /// histograms must outlive it.
  LatticeLikelihood(Queue& queue, const Lattice3& lattice, const Table<const std::uint32_t>& nodes,
                    HistogramClasses& histograms);

  /// Each sample's bin, or kNoBin, for the caller to write.
  [[nodiscard]] const Table<std::uint8_t>& bins() const { return points_.bins; }

  /// Chooses a level of the atlas's pyramid. The pseudo-counts are the strength of the Dirichlet
  /// prior that draws each class's histogram towards its group's.
  LatticeLikelihood& against(const DeviceMap& atlas, double pseudo_counts = kSharedHistogram);

  const GradientField& evaluate(const DeviceDisplacement& displacement) override;

  /// For each sample, from the last evaluation: see `tally_posteriors`.
  [[nodiscard]] std::vector<std::uint8_t> likeliest_classes() const;

  /// The histograms that follow from the atlas's priors alone. These show how well it fits, as the
  /// samples have had no say in their own classes.
  [[nodiscard]] HistogramClasses by_priors(const DeviceDisplacement& displacement) const;

 private:
  Queue& queue_;
  Points<std::uint32_t> points_;
  GradientField gradients_;
  Table<std::uint8_t> likeliest_;
  HistogramClasses& histograms_;
  const DeviceMap* atlas_ = nullptr;
  double pseudo_counts_ = kSharedHistogram;
};

}  // namespace voxseg
