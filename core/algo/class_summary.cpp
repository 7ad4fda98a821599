#include "core/algo/class_summary.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"

namespace voxseg {
namespace {

/// Of the differences from a centre near the class's mean, which keeps the squares from cancelling.
struct Sums {
  std::uint64_t count = 0;
  double first = 0;
  double second = 0;

  void add(const Sums& other) {
    count += other.count;
    first += other.first;
    second += other.second;
  }
};

/// `centres` and the result are indexed like the indices.
template <class Sample, class Index>
std::vector<Sums> sum_by_class(std::span<const Sample> samples, std::span<const Index> indices,
                               const std::vector<double>& centres) {
  const std::size_t pieces = std::min<std::size_t>(1024, (1 << 20) / centres.size());
  const auto parts =
      map_pieces(indices.size(), coarse_piece_size(indices.size(), pieces), [&](Range piece) {
        std::vector<Sums> part(centres.size());
        // Labels come in runs, whose sums stay in registers.
        for (std::size_t i = piece.begin; i < piece.end;) {
          const Index index = indices[i];
          Sums run;
          while (index == kOutside && i < piece.end && indices[i] == kOutside) ++i;
          for (; i < piece.end && indices[i] == index; ++i) {
            const double difference = samples[i] - centres[index];
            run.add({1, difference, difference * difference});
          }
          part[index].add(run);
        }
        return part;
      });
  std::vector<Sums> total(centres.size());
  for (const auto& part : parts) {
    for (std::size_t index = 1; index < total.size(); ++index) total[index].add(part[index]);
  }
  return total;
}

template <class Index>
std::vector<ClassSummary> summarise_any(const Image& image, std::span<const Index> indices,
                                        const Model& model) {
  std::vector<ClassSummary> summaries(model.classes.size());
  for (std::size_t channel = 0; channel < image.channels(); ++channel) {
    const Calibration calibration = image.calibrations[channel];
    std::vector<double> centres{0};
    for (const Gaussian& gaussian : model.classes)
      centres.push_back(calibration.sample(gaussian.mean[channel]));
    const std::vector<Sums> sums = image.with_channel(
        channel, [&](auto samples) { return sum_by_class(samples, indices, centres); });
    for (std::size_t k = 0; k < summaries.size(); ++k) {
      const auto [voxels, first, second] = sums[k + 1];
      const auto count = static_cast<double>(voxels);
      const double shift = voxels > 0 ? first / count : std::nan("");
      const double variance = voxels > 0 ? std::max(second / count - shift * shift, 0.0) : shift;
      ClassSummary& summary = summaries[k];
      summary.label = model.classes[k].label;
      summary.name = model.classes[k].name;
      summary.voxels = voxels;
      summary.volume_ml = count * image.grid.voxel_volume_mm3() / 1000;
      summary.mean.push_back(calibration.value(centres[k + 1] + shift));
      summary.sd.push_back(calibration.scale * std::sqrt(variance));
    }
  }
  return summaries;
}

}  // namespace

std::vector<ClassSummary> summarise(const Image& image, std::span<const Label> indices,
                                    const Model& model) {
  return summarise_any(image, indices, model);
}

std::vector<ClassSummary> summarise(const Image& image, std::span<const std::uint16_t> indices,
                                    const Model& model) {
  return summarise_any(image, indices, model);
}

}  // namespace voxseg
