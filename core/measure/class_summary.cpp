#include "core/measure/class_summary.hpp"

#include <cmath>

#include "core/ops/summary/summary.hpp"

namespace voxseg {
namespace {

/// For each channel and class, in sample units. They only set the scale of the sums.
std::vector<std::vector<Statistics>> expected_statistics(const Scan& scan, const Model& model) {
  return map_pieces(scan.channels(), 1, [&](Range one) {
    const std::size_t channel = one.begin;
    const Calibration calibration = scan.calibrations[channel];
    const std::size_t diagonal = model.is_full ? triangle(channel) + channel : channel;
    std::vector<Statistics> expected(model.classes.size());
    std::ranges::transform(model.classes, expected.begin(), [&](const Gaussian& gaussian) {
      return Statistics{0, calibration.sample(gaussian.mean[channel]),
                        std::sqrt(gaussian.covariance[diagonal]) / calibration.scale};
    });
    return expected;
  });
}

std::vector<ClassSummary> in_values(const std::vector<std::vector<Statistics>>& channels,
                                    const Scan& scan, const Model& model) {
  std::vector<ClassSummary> summaries(model.classes.size());
  for_pieces(summaries.size(), 256, [&](Range piece) {
    for (std::size_t k = piece.begin; k < piece.end; ++k) {
      const Gaussian& gaussian = model.classes[k];
      const auto voxels = static_cast<std::uint64_t>(channels.front()[k].weight);
      const double ml = static_cast<double>(voxels) * scan.grid.voxel_volume_mm3() / 1000;
      summaries[k] = {gaussian.label, gaussian.name, voxels, ml, gaussian.mean, gaussian.mean};
      for (std::size_t i = 0; i < channels.size(); ++i) {
        summaries[k].mean[i] = scan.calibrations[i].value(channels[i][k].mean);
        summaries[k].sd[i] = scan.calibrations[i].scale * channels[i][k].sd;
      }
    }
  });
  return summaries;
}

}  // namespace

double percent_of(const ClassSummary& row, double labelled_ml) {
  return 100 * row.volume_ml / labelled_ml;
}

double volume_of(std::span<const ClassSummary> classes) {
  double ml = 0;
  for (const ClassSummary& row : classes) ml += row.volume_ml;
  return ml;
}

std::uint64_t voxels_in(std::span<const ClassSummary> classes) {
  std::uint64_t voxels = 0;
  for (const ClassSummary& row : classes) voxels += row.voxels;
  return voxels;
}

std::vector<ClassSummary> summarise(const Scan& scan, const AnyVolume& indices,
                                    const Model& model) {
  std::vector<std::vector<Statistics>> channels = expected_statistics(scan, model);
  for (std::size_t i = 0; i < channels.size(); ++i)
    channels[i] = statistics_of(scan, i, indices, channels[i]);
  return in_values(channels, scan, model);
}

std::vector<ClassSummary> summarise_table(const Scan& scan, Image& image,
                                          const Volume<std::uint16_t>& indices,
                                          const Model& model) {
  return in_values(statistics_of_table(scan, image, indices, expected_statistics(scan, model)),
                   scan, model);
}

}  // namespace voxseg
