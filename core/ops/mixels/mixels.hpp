#pragma once

#include "core/ops/atlas_posteriors/atlas_posteriors.hpp"
#include "core/ops/mixels/arithmetic.hpp"

namespace voxseg {

/// The tables of `Mixels`, on the host.
struct MixelModel {
  std::vector<MixelChannel> channels;
  std::vector<float> means;
  std::vector<MixelLabel> labels;
  MixelPriors rule;

  [[nodiscard]] std::size_t components() const { return means.size() / channels.size(); }
  [[nodiscard]] float mean(std::size_t component, std::size_t channel) const {
    return means[component * channels.size() + channel];
  }
  [[nodiscard]] float sd(std::size_t channel) const { return kBitsPerSd / channels[channel].scale; }
};

/// Some voxels, in the layout of `Mixels`.
struct MixelSamples {
  std::vector<float> values;
  std::vector<std::uint8_t> priors;
  std::vector<std::uint8_t> likeliest;

  [[nodiscard]] std::size_t size() const { return priors.size() / kOutputClasses; }
  [[nodiscard]] std::span<const float> channel(std::size_t index) const {
    return std::span(values).subspan(index * size(), size());
  }
};

/// The view for the host. Both must outlive it.
Mixels mixels_on_host(const MixelModel& model, const MixelSamples& samples);

/// Samples that stay on the device for a number of E-steps. They must outlive it.
class DeviceMixels {
 public:
  DeviceMixels(Queue& queue, const MixelSamples& samples);

  /// Returns the counters of `MixelEStep`.
  [[nodiscard]] std::vector<std::int64_t> e_step(const MixelModel& model) const;
  /// From the last of those.
  [[nodiscard]] std::vector<std::uint8_t> pure_components() const;
  [[nodiscard]] std::size_t size() const { return components_.size(); }

 private:
  Queue* queue_;
  Table<const float> values_;
  Table<const std::uint8_t> priors_;
  Table<const std::uint8_t> likeliest_;
  Table<std::uint8_t> components_;
};

/// For each sample: its component if it is probably pure, and else kNoClass.
std::vector<std::uint8_t> pure_components(Queue& queue, const MixelModel& model,
                                          const MixelSamples& samples);

// These take a scan of floats.

/// See `MixelCosts`.
struct ClassCosts {
  Volume<PriorCode> costs;
  Volume<std::uint8_t> lesion_odds;
};
ClassCosts mixel_costs(const Scan& scan, const MixelModel& model, const AtlasPriors& atlas);

/// See `CostsByPlace`.
void set_costs_by_place(const Scan& scan, const Volume<Label>& marks, const AtlasPriors& atlas,
                        Point<kOutputClasses> weights, const Volume<PriorCode>& costs);

/// See `MixelFractions`. The scan's labels are the classes.
Volume<float> mixel_fractions(const Scan& scan, const MixelModel& model, const AtlasPriors& atlas,
                              const SweepRule& rule, const Volume<Label>& marks,
                              std::span<const std::uint8_t> places);

/// See `SumFractions`. The sums are in voxels.
std::vector<double> sum_fractions(const Scan& scan, const Volume<float>& fractions,
                                  const Volume<std::uint8_t>& likeliest, const Volume<Label>& marks,
                                  std::size_t labels);

}  // namespace voxseg
