#include "core/model/optimal_partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

/// The values' distances from the first. A gap that dwarfs all lesser ones together, as a fill
/// value leaves it, is a cut anyway; it is narrowed, so that the sums keep the precision to place
/// the rest.
std::vector<double> positions_of(std::span<const ValueCount> values, std::size_t classes) {
  // Its square takes about half of a double's digits.
  constexpr double kMostGapRatio = 1e4;
  std::vector<double> gaps(values.size());
  for (std::size_t i = 1; i < values.size(); ++i)
    gaps[i] = static_cast<double>(values[i].value) - values[i - 1].value;
  std::vector<double> rising = gaps;
  const auto widest = rising.end() - static_cast<std::ptrdiff_t>(classes - 1);
  std::ranges::nth_element(rising, widest);
  std::sort(widest, rising.end());
  double limit = INFINITY;
  for (auto gap = widest; gap != rising.end() && limit == INFINITY; ++gap) {
    // The sum goes in the values' order, which unlike that of `rising` is the same with every
    // library.
    const double lesser =
        std::accumulate(gaps.begin(), gaps.end(), 0.0,
                        [&](double sum, double own) { return own < *gap ? sum + own : sum; });
    if (lesser > 0 && *gap > kMostGapRatio * lesser) limit = kMostGapRatio * lesser;
  }
  for (std::size_t i = 1; i < gaps.size(); ++i) gaps[i] = gaps[i - 1] + std::min(gaps[i], limit);
  return gaps;
}

/// The least sum of squares within runs is the greatest between them, which needs no squares of
/// single values: a run gains (its sum)^2 / (its count).
class RunGains {
 public:
  RunGains(std::span<const ValueCount> values, const std::vector<double>& positions)
      : counts_{0}, sums_{0} {
    const double centre = positions[positions.size() / 2];
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto count = static_cast<double>(values[i].count);
      counts_.push_back(counts_.back() + count);
      sums_.push_back(sums_.back() + count * (positions[i] - centre));
    }
  }

  double operator()(std::size_t begin, std::size_t end) const {
    const double sum = sums_[end] - sums_[begin];
    return sum * sum / (counts_[end] - counts_[begin]);
  }

 private:
  std::vector<double> counts_;
  std::vector<double> sums_;
};

/// Turns the best gains of the first n values in `runs` runs into those with one run more, and
/// returns where that run starts, for each n. The start never falls as n grows, so solving the
/// middle n bounds the search on both sides.
std::vector<std::uint32_t> add_run(const RunGains& gain, std::size_t runs,
                                   std::vector<double>& best) {
  struct Interval {
    Range ends;
    Range starts;
  };
  const std::vector<double> before = best;
  std::vector<std::uint32_t> last_start(best.size());
  std::vector<Interval> intervals{{{runs + 1, best.size()}, {runs, best.size() - 1}}};
  while (!intervals.empty()) {
    const auto [ends, starts] = intervals.back();
    intervals.pop_back();
    if (ends.size() == 0) continue;
    const std::size_t end = ends.begin + ends.size() / 2;
    std::size_t chosen = starts.begin;
    best[end] = -1;
    for (std::size_t start = starts.begin; start < std::min(starts.end, end); ++start) {
      const double total = before[start] + gain(start, end);
      if (total > best[end]) {
        best[end] = total;
        chosen = start;
      }
    }
    last_start[end] = static_cast<std::uint32_t>(chosen);
    intervals.push_back({{ends.begin, end}, {starts.begin, chosen + 1}});
    intervals.push_back({{end + 1, ends.end}, {chosen, starts.end}});
  }
  return last_start;
}

}  // namespace

Statistics describe(std::span<const ValueCount> values) {
  double count = 0;
  double sum = 0;
  for (const ValueCount& entry : values) {
    count += static_cast<double>(entry.count);
    sum += static_cast<double>(entry.count) * entry.value;
  }
  const double mean = sum / count;
  double squares = 0;
  for (const ValueCount& entry : values) {
    squares += static_cast<double>(entry.count) * (entry.value - mean) * (entry.value - mean);
  }
  return {count, mean, std::sqrt(squares / count)};
}

std::vector<Statistics> optimal_partition(std::span<const ValueCount> values, std::size_t classes) {
  const Statistics whole = describe(values);
  const RunGains gain(values, positions_of(values, classes));
  std::vector<double> best(values.size() + 1);
  for (std::size_t end = 1; end < best.size(); ++end) best[end] = gain(0, end);
  std::vector<std::vector<std::uint32_t>> last_starts(classes);
  for (std::size_t runs = 1; runs < classes; ++runs) last_starts[runs] = add_run(gain, runs, best);

  std::vector<Statistics> partition(classes);
  std::size_t end = values.size();
  for (std::size_t k = classes; k-- > 0;) {
    const std::size_t start = k == 0 ? 0 : last_starts[k][end];
    partition[k] = describe(values.subspan(start, end - start));
    partition[k].weight /= whole.weight;
    end = start;
  }
  return partition;
}

}  // namespace voxseg
