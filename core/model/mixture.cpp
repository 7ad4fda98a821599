#include "core/model/mixture.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

constexpr double kHalfLogOfTwoPi = 0.9189385332046727;

/// A mean that moves further than this in one step comes from mostly clamped deviations.
constexpr double kClampedShift = kMaxDeviation / 2;

/// One class's sums, in voxels and in the deviations of its terms.
struct ClassSums {
  ClassSums(const Moments& moments, const TermTable& terms, std::size_t k)
      : sums(&moments.sums[k * terms.stride()]),
        voxels(static_cast<double>(sums[0]) / kWeightUnit),
        second(terms.channels, terms.is_full, sums + 1 + terms.channels) {}

  [[nodiscard]] double mean(std::size_t i) const {
    return static_cast<double>(sums[1 + i]) / kFirstMomentUnit / voxels;
  }
  [[nodiscard]] double product(std::size_t i, std::size_t j) const {
    return second(i, j) / kSecondMomentUnit;
  }

  const std::int64_t* sums;
  double voxels;
  Triangle second;
};

double total_voxels(const Moments& moments, const TermTable& terms) {
  std::int64_t total = 0;
  for (std::size_t k = 0; k < terms.classes; ++k) total += moments.sums[k * terms.stride()];
  return static_cast<double>(total) / kWeightUnit;
}

/// Sets the class's mean, and returns its covariance.
Triangle estimate(const ClassSums& sums, const TermTable& terms, std::uint32_t k,
                  std::span<const Calibration> calibrations, std::vector<double>& mean) {
  const std::size_t channels = terms.channels;
  Triangle to_values = inverse(Triangle(channels, terms.is_full, terms.whitening(k)));
  std::vector<double> shift(channels);
  Triangle scatter(channels);
  for (std::size_t i = 0; i < channels; ++i) {
    shift[i] = sums.mean(i);
    for (std::size_t j = terms.is_full ? 0 : i; j <= i; ++j) {
      scatter(i, j) = sums.product(i, j) / sums.voxels - shift[i] * shift[j];
      to_values(i, j) *= calibrations[i].scale;
    }
    // Clamped deviations are all equal. The class must widen to reach its voxels, and not collapse.
    if (std::abs(shift[i]) > kClampedShift) scatter(i, i) += kClampedShift * kClampedShift;
  }
  mean = product(to_values, shift);
  for (std::size_t i = 0; i < channels; ++i) mean[i] += calibrations[i].value(terms.mean(k)[i]);
  return sandwich(to_values, scatter);
}

}  // namespace

Mixture::Mixture(Model start, Covariance covariance, const IntensityStatistics& statistics)
    : model_(std::move(start)), covariance_(covariance), statistics_(&statistics) {
  const bool is_full =
      covariance == Covariance::full || (covariance == Covariance::tied && model_.channels() > 1);
  for (Gaussian& gaussian : model_.classes)
    gaussian.covariance = covariance_of(gaussian).values(is_full);
  model_.is_full = is_full;
}

Triangle Mixture::covariance_of(const Gaussian& gaussian) const {
  return {model_.channels(), model_.is_full, gaussian.covariance.data()};
}

void Mixture::set_covariance(Gaussian& gaussian, const Triangle& covariance) const {
  std::vector<double> least;
  for (std::size_t i = 0; i < covariance.size(); ++i) {
    const Calibration& calibration = statistics_->calibrations[i];
    least.push_back(statistics_->channels[i].least_sd_at(calibration.sample(gaussian.mean[i])) *
                    calibration.scale);
  }
  gaussian.covariance = square(cholesky(covariance, least)).values(model_.is_full);
}

double Mixture::sd(std::size_t k, std::size_t channel) const {
  return std::sqrt(model_.classes[k].covariance[diagonal_index(channel, model_.is_full)]);
}

ClassTerms Mixture::terms(Weights weights) const {
  return {model_, statistics_->calibrations, weights};
}

ClassTerms Mixture::kmeans_terms() const {
  ClassTerms terms = Mixture(model_, Covariance::diagonal, *statistics_).terms(Weights::left_out);
  std::ranges::transform(
      statistics_->channels, terms.metric().begin(),
      [](const ChannelStatistics& channel) { return static_cast<float>(1 / channel.sd); });
  return terms;
}

ClassTerms Mixture::distance_terms() const {
  ClassTerms terms = kmeans_terms();
  // Alone, a channel may have any factor, and beside a fill value its sd would square to 0.
  if (model_.channels() == 1)
    terms.metric()[0] = static_cast<float>(1 / statistics_->channels[0].least_sd);
  for (std::size_t k = 0; k < model_.classes.size(); ++k) {
    *std::ranges::copy(terms.metric(), &terms.of_class(k)[model_.channels()]).out = 0;
  }
  return terms;
}

void Mixture::reestimate(const Moments& moments, const TermTable& terms) {
  const double total = total_voxels(moments, terms);
  if (total == 0) return;
  Triangle within(terms.channels);
  for (std::uint32_t k = 0; k < terms.classes; ++k) {
    Gaussian& gaussian = model_.classes[k];
    const ClassSums sums(moments, terms, k);
    gaussian.weight = sums.voxels / total;
    if (sums.voxels < 0.5) continue;
    const Triangle covariance = estimate(sums, terms, k, statistics_->calibrations, gaussian.mean);
    if (covariance_ != Covariance::tied) set_covariance(gaussian, covariance);
    for (std::size_t i = 0; i < within.size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) within(i, j) += gaussian.weight * covariance(i, j);
    }
  }
  if (covariance_ != Covariance::tied) return;
  set_covariance(model_.classes.front(), within);
  for (Gaussian& gaussian : model_.classes) gaussian.covariance = model_.classes.front().covariance;
}

double Mixture::log_likelihood(const Moments& moments, const ClassTerms& terms) const {
  double bits =
      static_cast<double>(moments.cost) / kCostUnit / total_voxels(moments, terms) + terms.offset();
  for (std::size_t i = 0; i < model_.channels(); ++i) {
    bits += kHalfLogOfTwoPi * kLog2E -
            log2_of(statistics_->channels[i].sd * statistics_->calibrations[i].scale);
  }
  return -bits / kLog2E;
}

Model model_around(const std::vector<std::vector<double>>& means,
                   const IntensityStatistics& statistics) {
  Model model;
  for (const std::vector<double>& mean : means) {
    Gaussian gaussian{
        static_cast<int>(model.classes.size() + 1), 1 / static_cast<double>(means.size()), {}, {}};
    for (std::size_t i = 0; i < mean.size(); ++i) {
      const double sd = statistics.channels[i].sd * statistics.calibrations[i].scale;
      gaussian.mean.push_back(statistics.calibrations[i].value(mean[i]));
      gaussian.covariance.push_back(sd * sd);
    }
    model.classes.push_back(gaussian);
  }
  return model;
}

Model pooled(Model model) {
  std::vector<double> mean(model.classes.front().covariance.size());
  for (const Gaussian& gaussian : model.classes) {
    for (std::size_t i = 0; i < mean.size(); ++i)
      mean[i] += gaussian.weight * gaussian.covariance[i];
  }
  for (Gaussian& gaussian : model.classes) gaussian.covariance = mean;
  return model;
}

Model equally_likely(Model model) {
  for (Gaussian& gaussian : model.classes)
    gaussian.weight = 1 / static_cast<double>(model.classes.size());
  return model;
}

double data_energy(const Moments& moments, const ClassTerms& terms) {
  const TermTable table = terms;
  double bits = 0;
  for (std::uint32_t k = 0; k < table.classes; ++k) {
    const ClassSums sums(moments, table, k);
    bits += sums.voxels * (table.normaliser(k) + terms.offset());
    for (std::size_t i = 0; i < table.channels; ++i) bits += sums.product(i, i);
  }
  return bits / kLog2E;
}

}  // namespace voxseg
