// EM for the means and the variances of the model in core/ops/mixels/posteriors.hpp.
//
// The M-step takes the pure voxels alone, each by its posterior r: a mean becomes sum r y / sum r,
// and a channel's variance is pooled over the components. Mixed voxels, outliers and lesions so
// take no part in the fit (Van Leemput et al. 2001).
#pragma once

#include "core/ops/mixels/mixels.hpp"

namespace voxseg {

/// What an E-step has found, under the parameters before it.
struct MixelFit {
  /// A sample's mean log2 density, but for a constant.
  double mean_bits = 0;
  /// Their proportion of the samples.
  double lesions = 0;
  /// The mean posterior of a sample's likeliest class.
  double certainty = 0;
};

/// One iteration. `fixed` is a component that has no say in the variances, and whose mean stays.
/// No channel's standard deviation falls below its entry of `least_sds`.
MixelFit mixel_em_step(const DeviceMixels& samples, MixelModel& model, std::size_t fixed,
                       std::span<const float> least_sds);

}  // namespace voxseg
