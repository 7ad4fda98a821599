#include "core/model/outliers.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/radix_sort.hpp"
#include "core/ops/convert/convert.hpp"

namespace voxseg {
namespace {

/// Chosen on phantoms with metal, hot voxels and clipped values, and on CTs.
struct OutlierParameters {
  /// The proportion that is trimmed at either end is 1 / sqrt(voxels), and at most this. A
  /// structure that grows with the volume soon outgrows that.
  double most_tail = 0.01;
  /// The proportion of a volume that metal and vessels may be. It is trimmed instead if the
  /// remaining bulk has a use for every class.
  double most_outliers = 0.02;
  /// For that, the bulk's sd must be so many times the noise, and so must what one class fewer
  /// leaves unexplained.
  double least_bulk_sd = 2;
  double least_residual_sd = 1.1;
  /// That residual must also be this proportion of the bulk's sd over the number of classes.
  double least_relative_residual = 0.5;
  /// And what lies beyond must be under this proportion of the class next to it.
  double most_beyond = 0.1;

  /// An end value is clipped if it has this proportion of all voxels,
  double least_clipped = 0.002;
  /// if the values within the noise of it have this proportion of its count,
  double least_beside = 0.03;
  /// and if it is so many times as frequent as their mean.
  double least_peak = 3;
};
constexpr OutlierParameters kOutliers;

double total_count(const Values& values) {
  double total = 0;
  for (const ValueCount& entry : values) total += static_cast<double>(entry.count);
  return total;
}

/// The first value after `skipped` voxels.
template <class Iterator>
double value_after(Iterator entry, double skipped) {
  for (; static_cast<double>(entry->count) <= skipped; ++entry) {
    skipped -= static_cast<double>(entry->count);
  }
  return entry->value;
}

/// The range of the values without `tail` voxels at either end, widened by half of it each way.
Window fences(const Values& values, double tail) {
  const double low = value_after(values.begin(), tail);
  const double high = value_after(values.rbegin(), tail);
  const double margin = (high - low) / 2;
  return {static_cast<float>(low - margin), static_cast<float>(high + margin)};
}

/// Whether the values in `window` have a use for every class, so that the rest need none.
bool bulk_needs_all_classes(const Values& values, Window window, std::size_t classes,
                            double noise) {
  const Values bulk = within(values, window);
  if (bulk.size() < classes) return false;
  const Statistics all = describe(bulk);
  const std::vector<Statistics> fewer = optimal_partition(bulk, classes - 1);
  double variance = 0;
  for (const Statistics& run : fewer) variance += run.weight * run.sd * run.sd;
  const double residual = std::sqrt(variance);
  // Beside a small object in a large background, the rest is that object's bright or dark part.
  const auto is_rare = [&](Window beyond, const Statistics& nearest) {
    return total_count(within(values, beyond)) <
           kOutliers.most_beyond * nearest.weight * all.weight;
  };
  return all.sd > kOutliers.least_bulk_sd * noise &&
         residual > kOutliers.least_residual_sd * noise &&
         residual > kOutliers.least_relative_residual * all.sd / static_cast<double>(classes) &&
         is_rare({-INFINITY, window.low}, fewer.front()) &&
         is_rare({window.high, INFINITY}, fewer.back());
}

}  // namespace

Values count_floats(std::span<const float> samples) {
  std::vector<float> seen;
  std::ranges::copy_if(samples, std::back_inserter(seen),
                       [](float sample) { return std::abs(sample) <= kAllSamples.high; });
  Values values;
  radix_sort(seen);
  for (const float value : seen) {
    if (values.empty() || values.back().value != value) values.push_back({value, 0});
    ++values.back().count;
  }
  return values;
}

Values within(const Values& values, Window window) {
  Values kept;
  std::copy_if(values.begin(), values.end(), std::back_inserter(kept),
               [&](ValueCount entry) { return clamp_to(window, entry.value) == entry.value; });
  return kept;
}

bool is_clipped(const Values& values, double noise) {
  const auto piles_up_at = [&, total = total_count(values)](ValueCount end) {
    const auto reach = static_cast<float>(noise);
    const Values near = within(values, {end.value - reach, end.value + reach});
    const auto own = static_cast<double>(end.count);
    const double others = total_count(near) - own;
    // A constant background has next to nothing beside it.
    return own > kOutliers.least_clipped * total && others > kOutliers.least_beside * own &&
           near.size() > 2 &&
           own > kOutliers.least_peak * others / static_cast<double>(near.size() - 1);
  };
  return piles_up_at(values.front()) || piles_up_at(values.back());
}

Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes,
                     const std::optional<Noise>& noise) {
  const double total = total_count(values);
  double tail =
      total * std::min(kOutliers.most_tail, 1 / std::sqrt(static_cast<double>(inside_voxels)));
  // The tail shrinks where the classes need its values.
  while (within(values, fences(values, tail)).size() < classes) tail /= 2;
  const Window wide = fences(values, tail);
  const Window narrow = fences(values, kOutliers.most_outliers * total);
  const bool has_far_group = within(values, narrow).size() < within(values, wide).size();
  return has_far_group && noise && classes > 1 &&
                 bulk_needs_all_classes(values, narrow, classes, noise->coarse)
             ? narrow
             : wide;
}

}  // namespace voxseg
