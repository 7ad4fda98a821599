#include "core/model/histogram_classes.hpp"

#include <algorithm>
#include <numeric>

#include "core/model/terms.hpp"
#include "core/ops/registration/registration.hpp"

namespace voxseg {

void HistogramClasses::m_step(std::span<const std::int64_t> tallies) {
  for (std::size_t i = 0; i < counts_.size(); ++i)
    counts_[i] = static_cast<double>(tallies[i]) / kTallyUnit;
  is_empty_ = false;
}

double HistogramClasses::count(std::size_t k) const {
  double sum = 0;
  for (std::size_t i = k; i < counts_.size(); i += priors_.size()) sum += counts_[i];
  return sum;
}

double HistogramClasses::bin_count(std::size_t bin) const {
  const auto row = std::span(counts_).subspan(bin * priors_.size(), priors_.size());
  return std::accumulate(row.begin(), row.end(), 0.0);
}

std::vector<float> HistogramClasses::likelihoods(double pseudo_counts) const {
  std::vector<float> table(counts_.size(), 1);
  if (is_empty_) return table;
  const std::size_t classes = priors_.size();
  std::vector<double> totals(classes);
  std::vector<double> group_totals(classes);
  for (std::size_t first = 0; first < counts_.size(); first += classes) {
    for (std::size_t k = 0; k < classes; ++k) totals[k] += counts_[first + k];
  }
  for (std::size_t k = 0; k < classes; ++k) group_totals[priors_[k].group] += totals[k];
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  std::vector<double> groups(classes);
  for (std::size_t bin = 0, end = bins(); bin < end; ++bin) {
    const double in_bin = bin_count(bin);
    if (!(in_bin > 0)) continue;
    const double rarity = total / in_bin;
    std::ranges::fill(groups, 0.0);
    for (std::size_t k = 0; k < classes; ++k) groups[priors_[k].group] += count(bin, k);
    for (std::size_t k = 0; k < classes; ++k)
      groups[k] = histogram_ratio(groups[k], group_totals[k], rarity);
    for (std::size_t k = 0; k < classes; ++k) {
      const double own = histogram_ratio(count(bin, k), totals[k], rarity, pseudo_counts,
                                         groups[priors_[k].group]);
      table[bin * classes + k] = static_cast<float>(std::max(own, kLeastRatio));
    }
  }
  return table;
}

std::vector<float> HistogramClasses::sharpened(double pseudo_counts) const {
  std::vector<double> in_bins(bins());
  for (std::size_t bin = 0; bin < in_bins.size(); ++bin) in_bins[bin] = bin_count(bin);
  const double total = std::accumulate(in_bins.begin(), in_bins.end(), 0.0);
  std::vector<float> table = likelihoods(pseudo_counts);
  for (double& own : in_bins) own /= std::max(total, 1e-30);
  const std::size_t classes = priors_.size();
  std::vector<float> ratios(in_bins.size());
  for (std::size_t k = 0; k < classes && total > 0; ++k) {
    if (priors_[k].exponent == 1) continue;
    for (std::size_t bin = 0; bin < ratios.size(); ++bin) ratios[bin] = table[bin * classes + k];
    raise_to_power(ratios, priors_[k].exponent);
    // Dividing by their mean makes them the ratios of a distribution again.
    double mean = 0;
    for (std::size_t bin = 0; bin < ratios.size(); ++bin) mean += ratios[bin] * in_bins[bin];
    for (std::size_t bin = 0; bin < ratios.size(); ++bin) {
      table[bin * classes + k] =
          static_cast<float>(std::max(ratios[bin] * (1 / mean), kLeastRatio));
    }
  }
  return table;
}

double HistogramClasses::mutual_information(const ClassSets& sets) const {
  const auto entropy_term = [](double count) { return count > 0 ? count * log2_of(count) : 0; };
  std::vector<double> in_sets(sets.size());
  double bits = 0;
  for (std::size_t bin = 0; bin < bins(); ++bin) {
    double in_bin = 0;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      double both = 0;
      for (const std::size_t k : sets[i]) both += count(bin, k);
      bits += entropy_term(both);
      in_sets[i] += both;
      in_bin += both;
    }
    bits -= entropy_term(in_bin);
  }
  for (const double own : in_sets) bits -= entropy_term(own);
  const double total = std::accumulate(in_sets.begin(), in_sets.end(), 0.0);
  return total > 0 ? (bits + entropy_term(total)) / total : 0;
}

}  // namespace voxseg
