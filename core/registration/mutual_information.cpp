#include "core/registration/mutual_information.hpp"

#include <algorithm>

#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// Only a stray sample has a greater ratio, and its squared gradient could overflow the tallies.
constexpr double kMostRatio = 256;

/// Writes the ratios that follow from a joint histogram, and returns the number of its samples.
double estimate_ratios(std::span<const std::int64_t> counts, std::size_t bins,
                       std::span<float> ratios) {
  std::vector<double> joint(counts.size());
  std::vector<double> of_rows(bins);
  std::vector<double> of_columns(bins);
  double total = 0;
  for (std::size_t a = 0; a < bins; ++a) {
    const std::int64_t* row = &counts[a * bins];
    for (std::size_t b = 0; b < bins; ++b) {
      // The tallies have a linear window, which this filter widens to about a cubic B-spline.
      const std::int64_t sum = row[b > 0 ? b - 1 : b] + 2 * row[b] + row[b + 1 < bins ? b + 1 : b];
      joint[a * bins + b] = static_cast<double>(sum) / (4 * kTallyUnit);
      of_rows[a] += joint[a * bins + b];
      of_columns[b] += joint[a * bins + b];
    }
    total += of_rows[a];
  }
  constexpr double kOutliers = ProbabilityCells::kOutliers;
  for (std::size_t a = 0; a < bins; ++a) {
    for (std::size_t b = 0; b < bins; ++b) {
      const double independent = of_rows[a] * of_columns[b];
      const double ratio = independent > 0 ? total * joint[a * bins + b] / independent : 1;
      ratios[a * bins + b] =
          static_cast<float>(kOutliers + (1 - kOutliers) * std::min(ratio, kMostRatio));
    }
  }
  return total;
}

}  // namespace

MutualInformation::MutualInformation(Queue& queue, const ScatteredSamples& samples,
                                     const PyramidLevel& image, const Affine& to_world,
                                     std::size_t maps)
    : queue_(queue),
      points_(queue, samples.positions),
      values_(queue.share(std::span(image.values))),
      image_(image.view(values_.data(), to_world)),
      bins_(image.bins),
      ratios_(maps * bins_ * bins_, 1),
      overlaps_(maps) {
  queue.write<std::uint8_t>(points_.bins, samples.bins);
}

void MutualInformation::evaluate(std::span<const Affine> affines, const Visit& visit) {
  std::vector<FloatAffine> narrowed(affines.size());
  std::ranges::transform(affines, narrowed.begin(), FloatAffine::of<Affine>);
  const std::vector<std::int64_t> all =
      score_against_image(queue_, image_, bins_, points_, narrowed, ratios_);
  const std::size_t size = all.size() / affines.size();
  const auto samples = static_cast<double>(points_.size());
  for_pieces(affines.size(), 1, [&](Range piece) {
    const std::size_t i = piece.begin;
    const std::span counts(&all[i * size], size);
    overlaps_[i] = estimate_ratios(counts.subspan(AffineSums::kHistograms), bins_,
                                   {&ratios_[i * bins_ * bins_], bins_ * bins_}) /
                   samples;
    if (has_histograms_) visit(i, {counts.data(), samples});
  });
  has_histograms_ = true;
}

}  // namespace voxseg
