// The models that fits start from.
#pragma once

#include <cstdint>
#include <span>

#include "core/fit/mixture.hpp"

namespace voxseg {

/// For k-means. One channel: the optimal partition of the survey's values. Several: the best of a
/// few runs of k-means++ on the survey's subset, with each channel in units of its spread.
Model start_from_survey(const Survey& survey, std::size_t classes, std::uint64_t seed);

/// For each list, a class at each of its quantiles of the first channel: the mean of the voxels
/// within kQuantileReach of it. They must be at least that far from 0 and 1.
constexpr double kQuantileReach = 0.01;
std::vector<Model> starts_from_quantiles(const Scan& scan, const Survey& survey,
                                         std::span<const std::vector<double>> lists);

/// Classes that each have the whole image's mean and spread.
Mixture alike_classes(std::size_t classes, const Survey& survey);

/// A class for each value but 0 that `given`, which has one for each voxel, takes inside the scan.
/// Throws an input error unless there are 2 to 255.
Model start_from_labels(const Scan& scan, const Survey& survey,
                        std::span<const std::uint16_t> given);

}  // namespace voxseg
