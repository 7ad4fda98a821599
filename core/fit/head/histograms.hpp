#pragma once

#include <span>
#include <vector>

#include "core/base/atlas.hpp"

namespace voxseg {

/// How each look's samples spread over some bins. They have no assumed shape, so they suit any
/// contrast, and whatever a background holds.
class Histograms {
 public:
  /// All looks are alike.
  explicit Histograms(std::size_t bins) : counts_(bins) {}

  [[nodiscard]] std::size_t bins() const { return counts_.size(); }

  /// The M-step, from a registration's counters for each bin and kind of the atlas.
  void learn(std::span<const std::int64_t> tallies, const Atlas& atlas);

  /// In points.
  [[nodiscard]] double count(std::size_t bin, Look look) const {
    return counts_[bin][index_of(look)];
  }
  [[nodiscard]] double count(Look look) const;

  /// For each bin and kind: the bin's probability in that kind, over its probability anywhere.
  /// A look borrows `kinship` points from all those of its tissue.
  [[nodiscard]] std::vector<float> likelihoods(const Atlas& atlas, double kinship) const;

  /// The same, with narrower histograms within the cranium.
  [[nodiscard]] std::vector<float> sharpened(const Atlas& atlas, double kinship) const;

  /// In bits: what a sample's bin tells of which of these sets of looks it is in.
  [[nodiscard]] double information(const std::vector<std::vector<Look>>& sets) const;

 private:
  std::vector<std::array<double, kLooks>> counts_;
};

/// So many that the looks of a tissue are the same.
constexpr double kFullKinship = 1e12;

}  // namespace voxseg
