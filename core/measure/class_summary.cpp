#include "core/measure/class_summary.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "core/base/triangle.hpp"
#include "core/ops/summary/summary.hpp"

namespace voxseg {
namespace {

/// For each channel and class, in sample units. They only set the scale of the sums.
std::vector<std::vector<Statistics>> expected_statistics(const Scan& scan, const Model& model) {
  return map_pieces(scan.channels(), 1, [&](Range one) {
    const std::size_t channel = one.begin;
    const Calibration calibration = scan.calibrations[channel];
    const std::size_t diagonal = diagonal_index(channel, model.is_full);
    std::vector<Statistics> expected(model.classes.size());
    std::ranges::transform(model.classes, expected.begin(), [&](const Gaussian& gaussian) {
      return Statistics{0, calibration.sample(gaussian.mean[channel]),
                        std::sqrt(gaussian.covariance[diagonal]) / calibration.scale};
    });
    return expected;
  });
}

/// `statistics(k, own)` gives class k's in each channel, in sample units.
template <class Fill>
std::vector<ClassSummary> in_values(const Scan& scan, const Model& model, const Fill& statistics) {
  std::vector<ClassSummary> summaries(model.classes.size());
  const double voxel_mm3 = scan.grid.voxel_volume_mm3();
  for_pieces(summaries.size(), 256, [&](Range piece) {
    std::vector<Statistics> own(scan.channels());
    for (std::size_t k = piece.begin; k < piece.end; ++k) {
      statistics(k, own);
      const Gaussian& gaussian = model.classes[k];
      const double voxels = own.front().weight;
      summaries[k] = {gaussian.label,
                      gaussian.name,
                      static_cast<std::uint64_t>(voxels),
                      voxels * voxel_mm3 / 1000,
                      std::vector<double>(own.size()),
                      std::vector<double>(own.size())};
      for (std::size_t i = 0; i < own.size(); ++i) {
        summaries[k].mean[i] = scan.calibrations[i].value(own[i].mean);
        summaries[k].sd[i] = scan.calibrations[i].scale * own[i].sd;
      }
    }
  });
  return summaries;
}

/// Each class's voxels, rising, by a counting sort.
class Members {
 public:
  Members(std::span<const std::uint16_t> indices, std::size_t classes)
      : ends_(classes + 2), voxels_(indices.size()) {
    for (const std::size_t index : indices) ++ends_[index + 1];
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    for (std::size_t voxel = 0; voxel < indices.size(); ++voxel)
      voxels_[ends_[indices[voxel]]++] = voxel;
  }

  [[nodiscard]] std::span<const std::size_t> of(std::size_t k) const {
    return std::span(voxels_).subspan(ends_[k], ends_[k + 1] - ends_[k]);
  }

 private:
  /// By index, where 0 is no class.
  std::vector<std::size_t> ends_;
  std::vector<std::size_t> voxels_;
};

/// For each channel. The sums are over the differences from the first voxel, so that the squares
/// do not cancel.
template <class Sample>
void describe_voxels(std::span<const Sample> samples, std::span<const std::size_t> voxels,
                     std::span<Statistics> channels) {
  if (voxels.empty()) return std::fill(channels.begin(), channels.end(), Statistics{0, NAN, NAN});
  const std::size_t plane = samples.size() / channels.size();
  std::array<double, kMaxChannels> first{};
  std::array<double, kMaxChannels> second{};
  for (const std::size_t voxel : voxels.subspan(1)) {
    for (std::size_t i = 0; i < channels.size(); ++i) {
      const double difference =
          static_cast<double>(samples[i * plane + voxel]) - samples[i * plane + voxels[0]];
      first[i] += difference;
      second[i] += difference * difference;
    }
  }
  const auto count = static_cast<double>(voxels.size());
  for (std::size_t i = 0; i < channels.size(); ++i) {
    const double shift = first[i] / count;
    channels[i] = {count, samples[i * plane + voxels[0]] + shift,
                   std::sqrt(std::max(second[i] / count - shift * shift, 0.0))};
  }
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
  return in_values(scan, model, [&](std::size_t k, std::span<Statistics> own) {
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = channels[i][k];
  });
}

std::vector<ClassSummary> summarise_table(const Scan& scan, const Image& image,
                                          const Volume<std::uint16_t>& indices,
                                          const Model& model) {
  // Each channel's sums take some 64 bytes a class on the bus, and the indices 2 a voxel.
  const std::size_t voxels = scan.grid.extent.voxels();
  if (32 * model.classes.size() < voxels) return summarise(scan, indices, model);
  Buffer<std::uint16_t> found(voxels);
  scan.queue->download(indices, found.span());
  const Members members(found.span(), model.classes.size());
  return in_values(scan, model, [&](std::size_t k, std::span<Statistics> own) {
    std::visit([&](const auto& samples) { describe_voxels(samples.span(), members.of(k), own); },
               image.samples);
  });
}

}  // namespace voxseg
