#include "core/recipes/brain/lead_channel.hpp"

#include "core/base/statistics.hpp"
#include "core/recipes/brain/built_in_atlas.hpp"
#include "core/recipes/ct/hounsfield.hpp"

namespace voxseg {
namespace {

/// Chosen on the real heads of docs/accuracy.md, with and without added noise.
struct LeadParameters {
  /// A channel's range runs between these quantiles. It is shifted if it starts below this
  /// proportion of its end.
  double low_quantile = 0.001;
  double high_quantile = 0.98;
  double most_negative = -0.2;
  /// A further channel leads if it has so many bits more information than the first, and leaves no
  /// more than this proportion of the cortex blank beyond what the first does.
  double clearly_better = 0.04;
  double most_uncovered = 0.01;
};
constexpr LeadParameters kLead;

/// What a channel shows under the affine map alone.
struct ChannelEvidence {
  ChannelEvidence(const AtlasFitInputs& inputs, std::size_t channel) {
    const HeadClasses known(inputs.atlas.description().table);
    const Scan one = inputs.scan.channel(channel);
    AtlasFit fit({one, inputs.ignored, inputs.valid, inputs.atlas, inputs.levels, inputs.priors,
                  inputs.affine});
    const HistogramClasses histograms =
        fit.by_priors(inputs.atlas.description().schedule.class_level);
    bits = histograms.mutual_information({{known.cortex}, {known.white_matter}});
    uncovered = blank_share(histograms, known.cortex);
  }

  double bits;
  double uncovered;
};

}  // namespace

Scan as_magnitudes(Scan scan) {
  for (std::size_t i = 0; i < scan.channels(); ++i) {
    const std::vector<double> values = sorted_values(scan.channel(i));
    if (values.empty()) break;
    const double low = quantile_of(values, kLead.low_quantile);
    if (low < std::min(kLead.most_negative * quantile_of(values, kLead.high_quantile), 0.0))
      scan.calibrations[i].offset -= low;
  }
  return scan;
}

Foreground clearest_foreground(Foreground first, const Scan& scan, const Volume<Label>& ignored) {
  for (std::size_t i = 1; first.is_noisy && i < scan.channels(); ++i) {
    Foreground other = find_foreground({scan.channel(i), ignored});
    if (!other.is_noisy && other.volume_ml > first.volume_ml / 2) return other;
  }
  return first;
}

std::size_t lead_channel(const AtlasFitInputs& inputs) {
  if (inputs.scan.channels() == 1) return 0;
  const ChannelEvidence first(inputs, 0);
  std::size_t lead = 0;
  double most_bits = first.bits + kLead.clearly_better;
  for (std::size_t i = 1; i < inputs.scan.channels(); ++i) {
    const ChannelEvidence other(inputs, i);
    if (other.bits <= most_bits || other.uncovered > first.uncovered + kLead.most_uncovered)
      continue;
    lead = i;
    most_bits = other.bits;
  }
  return lead;
}

}  // namespace voxseg
