#include "core/fit/class_summary.hpp"

#include <cmath>

#include "core/ops/summary/summary.hpp"

namespace voxseg {
namespace {

std::vector<Statistics> summarise_channel(const Scan& scan, std::size_t channel,
                                          const AnyVolume& indices, const Model& model) {
  const Calibration calibration = scan.calibrations[channel];
  const std::size_t diagonal = model.is_full ? triangle(channel) + channel : channel;
  std::vector<Statistics> expected(model.classes.size());
  std::ranges::transform(model.classes, expected.begin(), [&](const Gaussian& gaussian) {
    return Statistics{0, calibration.sample(gaussian.mean[channel]),
                      std::sqrt(gaussian.covariance[diagonal]) / calibration.scale};
  });
  return statistics_of(scan, channel, indices, expected);
}

std::vector<ClassSummary> in_values(const std::vector<std::vector<Statistics>>& channels,
                                    const Scan& scan, const Model& model) {
  std::vector<ClassSummary> summaries(model.classes.size());
  for_pieces(summaries.size(), 256, [&](Range piece) {
    for (std::size_t k = piece.begin; k < piece.end; ++k) {
      const Gaussian& gaussian = model.classes[k];
      const std::uint64_t voxels = channels.front()[k].voxels;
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

std::map<int, std::string> names_of(std::span<const ClassSummary> classes) {
  std::map<int, std::string> names;
  for (const ClassSummary& row : classes) names[row.label] = row.name;
  return names;
}

std::uint64_t voxels_in(std::span<const ClassSummary> classes) {
  std::uint64_t voxels = 0;
  for (const ClassSummary& row : classes) voxels += row.voxels;
  return voxels;
}

std::vector<ClassSummary> summarise(const Scan& scan, const AnyVolume& indices,
                                    const Model& model) {
  std::vector<std::vector<Statistics>> channels;
  for (std::size_t channel = 0; channel < scan.channels(); ++channel)
    channels.push_back(summarise_channel(scan, channel, indices, model));
  return in_values(channels, scan, model);
}

std::vector<ClassSummary> summarise_table(const Scan& scan, Image& image,
                                          const Volume<std::uint16_t>& indices,
                                          const Model& model) {
  // Each channel's sums take some 64 bytes a class on the bus, and the indices 2 a voxel.
  const Extent extent = scan.grid.extent;
  if (32 * model.classes.size() < extent.voxels()) return summarise(scan, indices, model);
  Buffer<std::uint16_t> found(extent.voxels());
  scan.queue->download(indices, found.span());
  const auto on_host = [&](Range channel) {
    Queue host;
    Scan own = scan;
    own.queue = &host;
    own.labels = host.upload(extent, image.labels.span());
    own.samples = std::visit(
        [&](auto& all) -> AnyVolume { return host.upload(extent, all.span()); }, image.samples);
    return summarise_channel(own, channel.begin, host.upload(extent, found.span()), model);
  };
  return in_values(map_pieces(scan.channels(), 1, on_host), scan, model);
}

}  // namespace voxseg
