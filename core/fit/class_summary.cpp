#include "core/fit/class_summary.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/instruction_set.hpp"
#include "core/base/parallel.hpp"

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

template <class Sample, class Index>
void add_runs(std::span<const Sample> samples, std::span<const Index> indices,
              const std::vector<double>& centres, std::vector<Sums>& sums) {
  // Labels come in runs, whose sums stay in registers.
  for (std::size_t i = 0; i < indices.size();) {
    const Index index = indices[i];
    Sums run;
    while (index == kOutside && i < indices.size() && indices[i] == kOutside) ++i;
    for (; i < indices.size() && indices[i] == index; ++i) {
      const double difference = samples[i] - centres[index];
      run.add({1, difference, difference * difference});
    }
    sums[index].add(run);
  }
}

/// With so few classes, a pass of vectors for each is faster than following the runs.
constexpr std::size_t kMostSiftedClasses = 8;
constexpr std::size_t kSiftedVoxels = 1 << 13;

/// For up to kSiftedVoxels, exactly. The centre is a whole number.
Sums sift(std::span<const std::uint16_t> codes, std::span<const Label> indices, Label index,
          std::int64_t centre) {
  std::uint16_t count = 0;
  std::uint32_t first = 0;
  std::uint64_t second = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const std::uint16_t is_own = indices[i] == index ? 1 : 0;
    const auto code = static_cast<std::uint16_t>(codes[i] * is_own);
    count += is_own;
    first += code;
    second += std::uint32_t{code} * code;  // NOLINT(bugprone-implicit-widening-*): it fits.
  }
  const std::int64_t shifted = first - count * centre;
  return {count, static_cast<double>(shifted),
          static_cast<double>(static_cast<std::int64_t>(second) - centre * (first + shifted))};
}

template <class Sample, class Index>
std::vector<Sums> sum_piece(std::span<const Sample> samples, std::span<const Index> indices,
                            const std::vector<double>& centres) {
  std::vector<Sums> sums(centres.size());
  if constexpr (std::is_integral_v<Sample> && std::is_same_v<Index, Label>) {
    if (centres.size() <= 1 + kMostSiftedClasses) {
      cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
        for (std::size_t start = 0; start < indices.size(); start += kSiftedVoxels) {
          const auto part = indices.subspan(start, std::min(kSiftedVoxels, indices.size() - start));
          for (std::size_t index = 1; index < centres.size(); ++index) {
            sums[index].add(sift(samples.subspan(start), part, static_cast<Label>(index),
                                 static_cast<std::int64_t>(centres[index])));
          }
        }
      });
      return sums;
    }
  }
  add_runs(samples, indices, centres, sums);
  return sums;
}

/// `centres` and the result are indexed like the indices.
template <class Sample, class Index>
std::vector<Sums> sum_by_class(std::span<const Sample> samples, std::span<const Index> indices,
                               const std::vector<double>& centres) {
  const std::size_t pieces = std::min<std::size_t>(1024, (1 << 20) / centres.size());
  const auto parts =
      map_pieces(indices.size(), coarse_piece_size(indices.size(), pieces), [&](Range piece) {
        return sum_piece(samples.subspan(piece.begin), indices.subspan(piece.begin, piece.size()),
                         centres);
      });
  std::vector<Sums> total(centres.size());
  for (const auto& part : parts) {
    for (std::size_t index = 1; index < total.size(); ++index) total[index].add(part[index]);
  }
  return total;
}

/// Fills in one channel of each summary.
template <class Index>
void summarise_channel(const Image& image, std::size_t channel, std::span<const Index> indices,
                       const Model& model, std::vector<ClassSummary>& summaries) {
  const Calibration calibration = image.calibrations[channel];
  const bool has_codes = !std::holds_alternative<Buffer<float>>(image.samples);
  std::vector<double> centres{0};
  for (const Gaussian& gaussian : model.classes) {
    const double mean = calibration.sample(gaussian.mean[channel]);
    centres.push_back(has_codes ? std::rint(std::clamp<double>(mean, 0, kAllCodes)) : mean);
  }
  const std::vector<Sums> sums = image.with_channel(
      channel, [&](auto samples) { return sum_by_class(samples, indices, centres); });
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    const auto [voxels, first, second] = sums[k + 1];
    const auto count = static_cast<double>(voxels);
    const double shift = voxels > 0 ? first / count : std::nan("");
    const double variance = voxels > 0 ? std::max(second / count - shift * shift, 0.0) : shift;
    ClassSummary& summary = summaries[k];
    summary.mean[channel] = calibration.value(centres[k + 1] + shift);
    summary.sd[channel] = calibration.scale * std::sqrt(variance);
    if (channel > 0) continue;
    summary.voxels = voxels;
    summary.volume_ml = count * image.grid.voxel_volume_mm3() / 1000;
  }
}

template <class Index>
std::vector<ClassSummary> summarise_any(const Image& image, std::span<const Index> indices,
                                        const Model& model) {
  std::vector<ClassSummary> summaries(model.classes.size());
  for (std::size_t k = 0; k < summaries.size(); ++k) {
    summaries[k].label = model.classes[k].label;
    summaries[k].name = model.classes[k].name;
    summaries[k].mean.resize(image.channels());
    summaries[k].sd.resize(image.channels());
  }
  // Eight channels share a cache line of each class.
  for_pieces(image.channels(), 8, [&](Range channels) {
    for (std::size_t channel = channels.begin; channel < channels.end; ++channel)
      summarise_channel(image, channel, indices, model, summaries);
  });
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
