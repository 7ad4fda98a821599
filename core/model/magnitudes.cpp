#include "core/model/magnitudes.hpp"

namespace voxseg {
namespace {

/// Chosen on resampled scans, whose ripples go below 0, and on centred copies of them.
struct MagnitudeParameters {
  /// As proportions of the highest value: what the lowest must be below, and what counts as far.
  double lowest = -0.25;
  double far_below = -0.1;
  /// A centred scan has more than one in so many voxels that far below 0.
  std::size_t one_in = 30;
  /// About 2^this voxels are looked at.
  int sample_bits = 16;
};
constexpr MagnitudeParameters kMagnitudes;

}  // namespace

bool is_centred(const Image& image, std::span<const Label> mask, double lowest, double highest) {
  if (lowest >= kMagnitudes.lowest * highest) return false;
  std::size_t all = 0;
  std::size_t below = 0;
  for (std::size_t channel = 0; channel < image.channels(); ++channel) {
    image.with_channel(channel, [&](auto samples) {
      for (std::size_t i = 0; i < samples.size();
           i += samples.size() >> kMagnitudes.sample_bits | 1) {
        const double value = image.calibrations[channel].value(samples[i]);
        if (image.labels[i] == kOutside || (!mask.empty() && mask[i] == kOutside) || value == 0)
          continue;
        ++all;
        below += value < std::min(kMagnitudes.far_below * highest, 0.0) ? 1 : 0;
      }
    });
  }
  return kMagnitudes.one_in * below > all;
}

}  // namespace voxseg
