#include "core/algo/mixture.hpp"

#include <algorithm>
#include <cmath>

namespace voxseg {
namespace {

/// sqrt(log2(e) / 2): a deviation scaled by this over the sd has its square in bits.
constexpr double kScalePerSd = 0.8493218002880191;
constexpr double kHalfLogOfTwoPi = 0.9189385332046727;
constexpr double kLeastWeight = 1e-12;

ClassTerm term_of(double mean, double sd, double bias) {
  return {static_cast<float>(mean), static_cast<float>(kScalePerSd / sd), static_cast<float>(bias)};
}

/// The C library's log differs from one system to the next.
double log2_of(double value) {
  return portable_log2(static_cast<float>(value));
}

double total_weight(const Moments& moments) {
  std::int64_t total = 0;
  for (const ClassMoments& sums : moments.classes) total += sums.weight;
  return static_cast<double>(total);
}

}  // namespace

Mixture::Mixture(std::vector<Gaussian> classes, const Survey& survey)
    : classes_(std::move(classes)), spread_(survey.spread), least_sd_(survey.least_sd) {
  for (Gaussian& gaussian : classes_) gaussian.sd = std::max(gaussian.sd, least_sd_);
}

std::vector<ClassTerm> Mixture::weighted_terms() const {
  std::vector<ClassTerm> terms;
  for (const auto [weight, mean, sd] : classes_) {
    terms.push_back(term_of(mean, sd, log2_of(sd / spread_ / std::max(weight, kLeastWeight))));
  }
  return terms;
}

std::vector<ClassTerm> Mixture::density_terms() const {
  std::vector<ClassTerm> terms;
  for (const auto [weight, mean, sd] : classes_) {
    terms.push_back(term_of(mean, sd, log2_of(sd / spread_)));
  }
  return terms;
}

std::vector<ClassTerm> Mixture::distance_terms() const {
  std::vector<ClassTerm> terms;
  for (const Gaussian& gaussian : classes_) terms.push_back(term_of(gaussian.mean, spread_, 0));
  return terms;
}

void Mixture::reestimate(const Moments& moments) {
  const double total = total_weight(moments);
  for (std::size_t k = 0; k < classes_.size(); ++k) {
    Gaussian& gaussian = classes_[k];
    const ClassMoments& sums = moments.classes[k];
    gaussian.weight = static_cast<double>(sums.weight) / total;
    const double voxels = static_cast<double>(sums.weight) / kWeightUnit;
    if (voxels < 0.5) continue;
    const ClassTerm frame = term_of(gaussian.mean, gaussian.sd, 0);
    const double first = static_cast<double>(sums.first) / kFirstMomentUnit / voxels;
    const double second = static_cast<double>(sums.second) / kSecondMomentUnit / voxels;
    gaussian.mean = frame.mean + first / frame.scale;
    gaussian.sd =
        std::max(std::sqrt(std::max(second - first * first, 0.0)) / frame.scale, least_sd_);
  }
}

double Mixture::log_likelihood(const Moments& moments) {
  const double voxels = total_weight(moments) / kWeightUnit;
  return -static_cast<double>(moments.cost) / kCostUnit / kLog2E / voxels - kHalfLogOfTwoPi;
}

}  // namespace voxseg
