// Intensity classes without an assumed shape: each is a histogram over the bins of a Binning. So
// they suit any contrast, and whatever a background holds.
//
// Classes that usually look alike form a group, whose histogram is a Dirichlet prior on theirs.
// With n the posterior counts, a the pseudo-counts and p(b) the frequency of bin b in all samples,
//
//   p(b | class) / p(b) = (n(b, class) / p(b) + a p(b | group) / p(b)) / (n(class) + a).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/math/histogram_ratio.hpp"

namespace voxseg {

/// What is known of a class before any sample.
struct HistogramPrior {
  /// The index of the first class of its group.
  std::size_t group = 0;
  /// Where an atlas is misplaced, a class's histogram takes in its neighbours' values. Raising its
  /// likelihood ratios to a power above 1 narrows it again.
  float exponent = 1;
};

/// Lists of classes.
using ClassSets = std::vector<std::vector<std::size_t>>;

/// Its tables have an entry for each class of the first bin, then of the second, and so on.
class HistogramClasses {
 public:
  /// All classes start alike. The priors must outlive it.
  HistogramClasses(std::size_t bins, std::span<const HistogramPrior> priors)
      : priors_(priors), counts_(bins * priors.size()) {}

  [[nodiscard]] std::size_t bins() const { return counts_.size() / priors_.size(); }
  [[nodiscard]] std::span<const HistogramPrior> priors() const { return priors_; }
  /// There has been no M-step.
  [[nodiscard]] bool is_empty() const { return is_empty_; }

  /// `tallies` are an E-step's sums of posteriors: see core/ops/registration.
  void m_step(std::span<const std::int64_t> tallies);

  /// In samples.
  [[nodiscard]] double count(std::size_t bin, std::size_t k) const {
    return counts_[bin * priors_.size() + k];
  }
  [[nodiscard]] double count(std::size_t k) const;

  /// The table of the ratios above.
  [[nodiscard]] std::vector<float> likelihoods(double pseudo_counts) const;
  /// The same, with each class's exponent applied.
  [[nodiscard]] std::vector<float> sharpened(double pseudo_counts) const;

  /// In bits, between a sample's bin and which of the sets its class is in. Samples of other
  /// classes are left out.
  [[nodiscard]] double mutual_information(const ClassSets& sets) const;

 private:
  [[nodiscard]] double bin_count(std::size_t bin) const;

  std::span<const HistogramPrior> priors_;
  std::vector<double> counts_;
  bool is_empty_ = true;
};

}  // namespace voxseg
