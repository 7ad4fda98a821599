#include "core/atlas/sampled_bias.hpp"

#include "core/ops/registration/arithmetic.hpp"

namespace voxseg {

SampledBias::SampledBias(const Scan& scan, const LatticeSamples& samples,
                         std::span<const std::uint8_t> classes, const LabelTable& table)
    : SampledBias(scan, samples.read(), samples.read_voxels(), classes, table) {}

SampledBias::SampledBias(const Scan& scan, const LocalMeans& local, const VoxelList& voxels,
                         std::span<const std::uint8_t> classes, const LabelTable& table)
    : table_(table),
      chosen_(items_where(local.size(),
                          [&](std::size_t i) {
                            return !local.is_blank(i) && classes[i] != kNoClass &&
                                   table.intensity_classes[classes[i]].zone == Zone::organ;
                          })),
      field_(scan, items_at(voxels, chosen_)) {
  for (std::size_t channel = 0; channel < scan.channels(); ++channel) {
    given_.push_back(
        map_items(size(), [&, zero = scan.calibrations[channel].zero()](std::size_t i) {
          return zero + local.means[channel * local.size() + chosen_[i]];
        }));
  }
}

void SampledBias::refine(std::span<const std::uint8_t> classes, int degree) {
  std::array<Label, kNoClass + 1> label_of{};
  for (std::size_t k = 0; k < label_of.size(); ++k) label_of[k] = table_.bias_label(k);
  std::vector<Label> labels(size());
  std::ranges::transform(chosen_, labels.begin(),
                         [&](std::uint32_t i) { return label_of[classes[i]]; });
  std::vector<float> corrected(size());
  for (std::size_t channel = 0; channel < given_.size(); ++channel) {
    field_.correct(channel, given_[channel], corrected);
    field_.refine(channel, corrected, labels, degree, BiasOutliers::left_out);
  }
}

}  // namespace voxseg
