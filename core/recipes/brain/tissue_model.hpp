// The generative model of a brain's intensities, in any contrast: core/ops/mixels/posteriors.hpp
// with CSF, grey and white matter for its classes.
//
// Each of the atlas's intensity classes has a mean of its own. CSF is the darkest or the brightest
// thing in a brain, and the model takes the more likely of the two. Few voxels around the brain are
// pure CSF, so that mean stays near the end of the range, while EM fits the ventricles'.
#pragma once

#include "core/model/mixel_em.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"

namespace voxseg {

/// What the user and the registration say about the model.
struct TissueModelOptions {
  /// See `FitOptions`.
  bool has_mixes = true;
  double prior_weight = 0.5;
  /// See `Head`. The other channels' fractions may differ from this one's, and 0 is no data in
  /// them.
  std::size_t lead = 0;
  /// The ventricles are mostly 0 in that channel, as when CSF has been cut away.
  bool is_csf_blank = false;
};

struct TissueModel {
  MixelModel mixels;
  MixelFit fit;
  /// For each channel: whether CSF is nulled, as in a FLAIR.
  std::vector<std::uint8_t> is_attenuated;
  std::size_t lead;

  [[nodiscard]] bool has_flair() const { return std::ranges::max(is_attenuated) != 0; }
};

/// The three tissues' means in one channel.
struct TypicalMeans {
  TypicalMeans(const MixelModel& model, const HeadClasses& known, std::size_t channel)
      : csf(model.mean(known.csf, channel)),
        grey(model.mean(known.cortex, channel)),
        white(model.mean(known.white_matter, channel)) {}

  [[nodiscard]] float range() const {
    return std::max(std::max({csf, grey, white}) - std::min({csf, grey, white}), 1e-20F);
  }

  float csf;
  float grey;
  float white;
};

/// Fits the samples of the lead channel, of which there must be some. `zero` stands for the value
/// 0.
TissueModel fit_tissue_model(Queue& queue, const LabelTable& table, const MixelSamples& samples,
                             float zero, const TissueModelOptions& options);

/// Fits all channels, from each sample's component where that is known to be pure, and else
/// kNoClass. `lead` is the model of the lead channel, and `zeros` stand for 0 in each.
TissueModel fit_tissue_model(Queue& queue, const LabelTable& table, const MixelSamples& samples,
                             const TissueModel& lead, std::span<const std::uint8_t> components,
                             std::span<const float> zeros, const TissueModelOptions& options);

}  // namespace voxseg
