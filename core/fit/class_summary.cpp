#include "core/fit/class_summary.hpp"

#include <cmath>

#include "core/ops/summary/summary.hpp"

namespace voxseg {

std::vector<ClassSummary> summarise(const Scan& scan, const AnyVolume& indices,
                                    const Model& model) {
  std::vector<ClassSummary> summaries;
  for (const Gaussian& gaussian : model.classes)
    summaries.push_back({gaussian.label, gaussian.name, 0, 0, gaussian.mean, gaussian.mean});
  std::vector<Statistics> expected(summaries.size());
  for (std::size_t channel = 0; channel < scan.channels(); ++channel) {
    const Calibration calibration = scan.calibrations[channel];
    const std::size_t diagonal = model.is_full ? triangle(channel) + channel : channel;
    std::ranges::transform(model.classes, expected.begin(), [&](const Gaussian& gaussian) {
      return Statistics{0, calibration.sample(gaussian.mean[channel]),
                        std::sqrt(gaussian.covariance[diagonal]) / calibration.scale};
    });
    const std::vector<Statistics> found = statistics_of(scan, channel, indices, expected);
    for (std::size_t k = 0; k < summaries.size(); ++k) {
      ClassSummary& summary = summaries[k];
      summary.voxels = found[k].voxels;
      summary.volume_ml = static_cast<double>(summary.voxels) * scan.grid.voxel_volume_mm3() / 1000;
      summary.mean[channel] = calibration.value(found[k].mean);
      summary.sd[channel] = calibration.scale * found[k].sd;
    }
  }
  return summaries;
}

}  // namespace voxseg
