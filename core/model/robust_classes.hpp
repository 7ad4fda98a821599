// Classes that are estimated by medians and MADs on a sample, so that a few far voxels do not move
// them. They are Gaussians with a diagonal covariance, in sample units.
#pragma once

#include "core/base/model.hpp"
#include "core/model/neighbourhood_sample.hpp"

namespace voxseg {

struct RobustClass : Gaussian {
  /// Its voxels differ from their neighbours as much as from any other, and so by noise alone.
  bool is_homogeneous = false;

  [[nodiscard]] double sd(std::size_t channel) const { return std::sqrt(covariance[channel]); }

  /// The inner product of two intensities' deviations from the mean, in Mahalanobis's metric.
  [[nodiscard]] double inner_product(const Intensity& a, const Intensity& b) const {
    double sum = 0;
    for (std::size_t i = 0; i < mean.size(); ++i)
      sum += (a[i] - mean[i]) * (b[i] - mean[i]) / covariance[i];
    return sum;
  }
  /// The Mahalanobis distance, less what the noise of further channels adds to it.
  [[nodiscard]] double distance(const Intensity& x) const {
    return std::sqrt(inner_product(x, x)) - std::sqrt(static_cast<double>(mean.size())) + 1;
  }
  /// The projection of x onto the line from the mean, which is 0, to `end`, which is 1.
  [[nodiscard]] double fraction_towards(const Intensity& x, const Intensity& end) const {
    return inner_product(x, end) / inner_product(end, end);
  }
};

std::size_t nearest_class(std::span<const RobustClass> classes, const Intensity& x);

/// The classes of k-means, each with the noise for its standard deviation.
std::vector<RobustClass> kmeans_classes(const IntensityStatistics& statistics, std::size_t count,
                                        std::uint64_t seed);

/// Whether two of the classes split one mode: the local means, which have less noise, peak between
/// them. Where the user asks for just a pair, it is enough that they show no valley.
bool splits_a_mode(std::span<const RobustClass> classes, const NeighbourhoodSample& sample,
                   bool is_pair);

/// Estimates each class from the voxels whose local means are nearest to it.
void estimate_robustly(std::vector<RobustClass>& classes, const NeighbourhoodSample& sample);

/// The greatest ratio of their standard deviations in any channel.
double width_ratio(const RobustClass& estimated, const RobustClass& as_noise);

}  // namespace voxseg
