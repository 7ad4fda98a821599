#include "core/fit/head/tissues.hpp"

#include <algorithm>
#include <cmath>

#include "core/fit/fit.hpp"
#include "core/fit/head/binning.hpp"
#include "core/fit/head/checks.hpp"
#include "core/fit/priors.hpp"
#include "core/fit/quantile.hpp"

namespace voxseg {
namespace {

/// Fewer give no mean.
constexpr std::size_t kLeastCores = 10;

/// A tissue's cores, channel by channel.
struct CoreSamples {
  CoreSamples(const Scan& scan, const VoxelList& cores) {
    const std::vector<std::uint8_t> labels = bytes_at(scan, scan.labels, cores);
    VoxelList inside;
    for (std::size_t i = 0; i < cores.size(); ++i) {
      if (labels[i] != kOutside) inside.push_back(cores[i]);
    }
    const std::vector<float> all = samples_at(scan, inside);
    for (std::size_t i = 0; i < scan.channels(); ++i)
      channels.emplace_back(all.data() + i * inside.size(), all.data() + (i + 1) * inside.size());
  }

  [[nodiscard]] std::size_t size() const { return channels.front().size(); }

  std::vector<std::vector<float>> channels;
};

}  // namespace

Model anchored_classes(const Head& head, const Scan& scan, const Survey& survey) {
  // Three standard deviations of a Gaussian.
  constexpr float kMostMedianDistances = 4.5;
  // As a part of that between grey and white matter.
  constexpr double kLeastCsfContrast = 0.8;
  const std::size_t channels = scan.channels();
  std::vector<std::vector<double>> medians(kTissues, std::vector<double>(channels));
  std::vector<std::vector<float>> samples(channels);
  std::vector<Label> labels;
  bool has_csf = true;
  for (std::size_t tissue = 0; tissue < kTissues; ++tissue) {
    const CoreSamples cores(scan, head.cores[tissue]);
    if (cores.size() < kLeastCores) {
      if (tissue > 0) throw misfit("it finds too little grey or white matter");
      has_csf = false;
      continue;
    }
    const std::size_t first = labels.size();
    labels.resize(first + cores.size(), static_cast<Label>(tissue + 1));
    for (std::size_t i = 0; i < channels; ++i) {
      std::vector<float> distances = cores.channels[i];
      const float median = quantile_of(distances, 0.5);
      for (float& distance : distances) distance = std::abs(distance - median);
      const float limit = kMostMedianDistances * quantile_of(distances, 0.5);
      for (std::size_t j = 0; j < distances.size(); ++j) {
        if (distances[j] > limit) labels[first + j] = kOutside;
      }
      medians[tissue][i] = median;
      samples[i].insert(samples[i].end(), cores.channels[i].begin(), cores.channels[i].end());
    }
  }
  // Where the CSF has been cut away, it is put where a T1 would have it.
  double to_csf = 0;
  double to_white = 0;
  for (std::size_t i = 0; i < channels; ++i) {
    to_csf += std::abs(medians[0][i] - medians[1][i]) / survey.channels[i].spread;
    to_white += std::abs(medians[2][i] - medians[1][i]) / survey.channels[i].spread;
  }
  // In a whole head it can only be faint, as in a PD, and the atlas then tells it from grey.
  has_csf &= !head.is_stripped || to_csf > kLeastCsfContrast * to_white;
  if (!has_csf) std::ranges::replace(labels, Label{1}, kOutside);
  for (std::size_t i = 0; !has_csf && i < channels; ++i)
    medians[0][i] = medians[1][i] - 2 * (medians[2][i] - medians[1][i]);

  std::vector<float> all;
  for (const std::vector<float>& own : samples) all.insert(all.end(), own.begin(), own.end());
  Queue host;
  VoxelPasses passes(in_one_row(host, all, labels), survey.windows());
  Mixture mixture(model_around(medians, survey), Covariance::tied, survey);
  // Sums are rounded in the units of the present shape, so one pass sharpens the next.
  for (int pass = 0; pass < 2; ++pass) fit_labels(passes, mixture);
  Model model = mixture.model();
  for (Gaussian& gaussian : model.classes) {
    gaussian.weight = 1.0 / kTissues;
    // The cores' channels vary together as tissues mix, and to discount that would tilt the
    // borders.
    for (std::size_t i = 0; model.is_full && i < channels; ++i)
      std::fill_n(&gaussian.covariance[triangle(i)], i, 0.0);
  }
  return model;
}

Priors tissue_priors(const Head& head, const Model& classes, const Survey& survey, double weight) {
  const ClassTerms terms(classes, survey.calibrations, Weights::left_out);
  Point<kMaxChannels> grey;
  std::copy_n(terms.table().mean(1), classes.channels(), std::begin(grey.at));
  const double bits = cost(terms.table(), 2, grey) - terms.table().normaliser(2);
  // Pure grey matter then counts as 7 bits against white, however clean the scan is.
  constexpr double kBits = 7;
  Priors priors = weigh_priors(head.priors, weight);
  priors.unit *= static_cast<float>(std::max(bits / kBits, 1.0));
  return priors;
}

}  // namespace voxseg
