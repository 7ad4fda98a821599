#include "core/fit/window.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/convert/convert.hpp"

namespace voxseg {
namespace {

/// Metal and vessels may be this much of a volume.
constexpr double kMostOutliers = 0.02;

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
  const Run all = describe(bulk);
  const std::vector<Run> fewer = optimal_partition(bulk, classes - 1);
  double variance = 0;
  for (const Run& run : fewer) variance += run.weight * run.sd * run.sd;
  const double left_over = std::sqrt(variance);
  // Beside a small object in a large background, the rest is that object's bright or dark part.
  const auto is_dwarfed = [&](Window beyond, const Run& nearest) {
    return total_count(within(values, beyond)) < 0.1 * nearest.weight * all.weight;
  };
  return all.sd > 2 * noise && left_over > 1.1 * noise &&
         left_over > 0.5 * all.sd / static_cast<double>(classes) &&
         is_dwarfed({-INFINITY, window.low}, fewer.front()) &&
         is_dwarfed({window.high, INFINITY}, fewer.back());
}

}  // namespace

Values count_floats(std::span<const float> samples) {
  std::vector<float> seen;
  std::ranges::copy_if(samples, std::back_inserter(seen),
                       [](float sample) { return std::abs(sample) <= kAllSamples.high; });
  Values values;
  std::sort(seen.begin(), seen.end());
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
    return own > 0.002 * total && others > 0.03 * own && near.size() > 2 &&
           own > 3 * others / static_cast<double>(near.size() - 1);
  };
  return piles_up_at(values.front()) || piles_up_at(values.back());
}

Window choose_window(const Values& values, std::uint64_t inside_voxels, std::size_t classes,
                     const std::optional<Noise>& noise) {
  // "A few" of n voxels is at most sqrt(n), and at most 1 %: a structure that grows with the volume
  // soon outgrows that. The tail shrinks where the classes need its values.
  const double total = total_count(values);
  double tail = total * std::min(0.01, 1 / std::sqrt(static_cast<double>(inside_voxels)));
  while (within(values, fences(values, tail)).size() < classes) tail /= 2;
  const Window wide = fences(values, tail);
  const Window narrow = fences(values, kMostOutliers * total);
  const bool has_far_group = within(values, narrow).size() < within(values, wide).size();
  return has_far_group && noise && classes > 1 &&
                 bulk_needs_all_classes(values, narrow, classes, noise->coarse)
             ? narrow
             : wide;
}

}  // namespace voxseg
