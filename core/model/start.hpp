// The models that fits start from.
#pragma once

#include <cstdint>
#include <span>

#include "core/model/mixture.hpp"

namespace voxseg {

/// For one channel it is the optimal partition of the histogram. For several it is the best of a
/// few runs of greedy k-means++ (Arthur and Vassilvitskii 2007) on the statistics' subset, with
/// each channel in units of its standard deviation.
Model kmeans_start(const IntensityStatistics& statistics, std::size_t classes, std::uint64_t seed);

/// For each list, a class at each of its quantiles of the first channel: the mean of the voxels
/// within 0.01 of it. The quantiles must be at least that far from 0 and 1.
std::vector<Model> starts_from_quantiles(const Scan& scan, const IntensityStatistics& statistics,
                                         std::span<const std::vector<double>> lists);

/// Classes that each have the whole image's mean and standard deviation.
Mixture alike_classes(std::size_t classes, const IntensityStatistics& statistics);

/// A class for each value but 0 that `given`, which has one for each voxel, takes inside the scan.
/// Throws an input error unless there are 2 to 255.
Model start_from_labels(const Scan& scan, const IntensityStatistics& statistics,
                        std::span<const std::uint16_t> given);

}  // namespace voxseg
