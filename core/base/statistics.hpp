// Summaries of a set of values, plain and robust.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "core/base/parallel.hpp"

namespace voxseg {

/// The first two moments of a set of values.
struct Statistics {
  /// How many values there are, or their proportion of a larger set.
  double weight;
  double mean;
  double sd;
};

/// The value that would have the index `rank` if they were sorted, by Hoare's quickselect.
template <class T>
T quickselect(std::vector<T> values, std::size_t rank) {
  const auto keep = [&](const auto& test) {
    std::size_t kept = 0;
    for (const T value : values) {
      values[kept] = value;
      kept += test(value) ? 1 : 0;
    }
    values.resize(kept);
  };
  // Half of std::nth_element's branches are mispredicted, so branchless rounds do most of the work.
  for (int round = 0; round < 16 && values.size() > 32; ++round) {
    const auto [low, high] = std::minmax(values.front(), values.back());
    const T pivot = std::min(std::max(values[values.size() / 2], low), high);
    std::size_t below = 0;
    std::size_t up_to = values.size();
    for (const T value : values) {
      below += value < pivot ? 1 : 0;
      up_to -= value > pivot ? 1 : 0;
    }
    if (rank < below) {
      keep([pivot](T value) { return value < pivot; });
    } else if (rank >= up_to) {
      keep([pivot](T value) { return value > pivot; });
      rank -= up_to;
    } else {
      return pivot;
    }
  }
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(rank);
  std::ranges::nth_element(values, place);
  return *place;
}

/// The same, and for many values sooner (Floyd and Rivest 1975): two values of a sample most likely
/// bracket the answer, and one parallel pass leaves the few between them.
template <class T>
T order_statistic(const std::vector<T>& values, std::size_t rank) {
  constexpr std::size_t kLeastBracketed = 1 << 12;
  constexpr std::size_t kSampleSize = 1 << 9;
  // Three standard deviations of the median's rank in such a sample.
  constexpr std::size_t kMargin = 34;
  if (values.size() < kLeastBracketed) return quickselect(values, rank);
  const std::vector<T> sample = at_most_of(values, kSampleSize);
  const std::size_t expected = rank * sample.size() / values.size();
  const T low = quickselect(sample, expected - std::min(expected, kMargin));
  const T high = quickselect(sample, std::min(expected + kMargin, sample.size() - 1));
  std::atomic<std::size_t> below = 0;
  std::vector<T> between = joined(map_pieces(values.size(), 2 * kItemsPerPiece, [&](Range piece) {
    std::vector<T> some(piece.size());
    std::size_t kept = 0;
    std::size_t lower = 0;
    for (const T value : std::span(values).subspan(piece.begin, piece.size())) {
      some[kept] = value;
      lower += value < low ? 1 : 0;
      kept += static_cast<std::size_t>(value >= low) & static_cast<std::size_t>(value <= high);
    }
    below += lower;
    some.resize(kept);
    return some;
  }));
  return rank - below < between.size() ? quickselect(std::move(between), rank - below)
                                       : quickselect(values, rank);
}

/// The value below which this fraction of them lies, rounded down to a rank. There must be one.
template <class T>
T quantile_of(const std::vector<T>& values, double fraction) {
  const auto rank = static_cast<std::size_t>(fraction * static_cast<double>(values.size() - 1));
  return order_statistic(values, rank);
}

/// Which of the two middle values is the median of an even number.
enum class Median { lower, upper };

template <class T>
T median_of(const std::vector<T>& values, Median which = Median::lower) {
  const std::size_t rank = (values.size() - (which == Median::lower ? 1 : 0)) / 2;
  return order_statistic(values, rank);
}

/// The median absolute deviation (MAD) of a Gaussian, in its standard deviations.
constexpr double kMadPerSd = 0.6745;

/// The median and the MAD, which up to half of the values cannot move far. Rejecting what lies many
/// MADs from the median is Hampel's identifier.
template <class T>
struct RobustStatistics {
  explicit RobustStatistics(std::vector<T> values, Median which = Median::lower)
      : median(median_of(values, which)) {
    for (T& value : values) value = deviation_of(value);
    mad = median_of(values, which);
  }

  [[nodiscard]] T deviation_of(T value) const { return std::abs(value - median); }
  [[nodiscard]] double sd() const { return mad / kMadPerSd; }

  T median;
  T mad = 0;
};

}  // namespace voxseg
