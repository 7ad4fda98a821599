#include "core/run/batch/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/statistics.hpp"
#include "core/recipes/segmentation.hpp"

namespace voxseg::run {
namespace {

struct RankingParameters {
  /// Fewer items have no usual values.
  std::size_t least_items = 4;
  /// The limit on a modified z-score that Iglewicz and Hoaglin give, and that for the structures
  /// and parcels, of which there are so many that some would pass it by chance.
  double most_score = 3.5;
  double most_structure_score = 5;
  /// Copies of one scan have no spread, and must not make every other scan unusual. These are about
  /// the spreads among the healthy heads of docs/accuracy.md, in natural logarithms and in quality.
  double least_spread = 0.08;
  double least_structure_spread = 0.15;
  double least_quality_spread = 0.02;
  double least_noise_spread = 0.1;
  /// Only high noise counts, and so it has a lower limit.
  double most_noise_score = 2.5;
  /// Sound scans of different sites have up to this noise, so less counts as this much.
  double harmless_noise = 0.12;
  /// The deductions from the quality. Atrophy is no fault, so volumes have the lower ceiling.
  double per_noise_score = 0.04;
  double most_for_noise = 0.2;
  double per_score = 0.02;
  double most_for_volumes = 0.1;
  double for_warnings = 0.02;
  /// This proportion of all that is labelled, some 0.4 ml of a head, is added to each volume. One
  /// of 0 then has a logarithm, and a few voxels do not make a tiny structure unusual.
  double volume_floor = 3e-4;
};
constexpr RankingParameters kRanking;

struct Usual {
  double median = NAN;
  double spread = NAN;
};

/// NaN stands for no value.
Usual usual_among(std::vector<double> values, double least_spread) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.size() < kRanking.least_items) return {};
  const RobustStatistics statistics(std::move(values), Median::upper);
  return {statistics.median, std::max(statistics.sd(), least_spread)};
}

struct Excess {
  /// Of the modified z-score over its limit.
  double score;
  UnusualVolume volume;
};

void add_excesses(const std::vector<ItemResult>& results, const VolumeColumn& column,
                  std::size_t place, double floor, std::vector<std::vector<Excess>>& excesses) {
  using Kind = VolumeColumn::Kind;
  // Lesions are what a study is about, and most subjects have few.
  if (column.kind == Kind::lesions ||
      (column.kind == Kind::structure && column.title == lesion_row().name))
    return;
  const bool is_structure = column.kind >= Kind::structure;
  const auto size_of = [&](std::size_t i) {
    return column.kind == Kind::cranium ? 1 : results[i].intracranial_ml.value_or(1);
  };
  std::vector<double> logs(results.size());
  for (std::size_t i = 0; i < logs.size(); ++i)
    logs[i] = std::log(column.ml[i] + floor) - std::log(size_of(i));
  const Usual usual =
      usual_among(logs, is_structure ? kRanking.least_structure_spread : kRanking.least_spread);
  for (std::size_t i = 0; i < logs.size(); ++i) {
    const double excess = std::abs(logs[i] - usual.median) / usual.spread -
                          (is_structure ? kRanking.most_structure_score : kRanking.most_score);
    if (excess > 0)
      excesses[i].push_back(
          {excess, {place, std::max(std::exp(usual.median) * size_of(i) - floor, 0.0)}});
  }
}

/// For each item, by how much the higher score of its noise and its scatter passes their limit.
std::vector<double> noise_excesses(const std::vector<ItemResult>& results) {
  std::vector<double> excesses(results.size());
  for (const auto& [measure, least] :
       {std::pair(&ItemResult::noise, kRanking.harmless_noise), {&ItemResult::scatter, 0.0}}) {
    std::vector<double> logs;
    logs.reserve(results.size());
    for (const ItemResult& result : results)
      logs.push_back(result.*measure > 0.0 ? std::log(std::max(*(result.*measure), least)) : NAN);
    const Usual usual = usual_among(logs, kRanking.least_noise_spread);
    for (std::size_t i = 0; i < logs.size(); ++i)
      excesses[i] = std::fmax(excesses[i],
                              (logs[i] - usual.median) / usual.spread - kRanking.most_noise_score);
  }
  return excesses;
}

}  // namespace

std::vector<Standing> rank_items(const std::vector<ItemResult>& results,
                                 const std::vector<VolumeColumn>& columns) {
  std::vector<double> totals;
  totals.reserve(results.size());
  for (const ItemResult& result : results)
    totals.push_back(result.is_done() ? volume_of(result.classes) : NAN);
  const double floor = kRanking.volume_floor * usual_among(totals, 0).median;
  std::vector<std::vector<Excess>> excesses(results.size());
  for (std::size_t place = 0; place < columns.size(); ++place)
    add_excesses(results, columns[place], place, floor, excesses);
  const std::vector<double> noises = noise_excesses(results);
  std::vector<double> qualities;
  qualities.reserve(results.size());
  for (const ItemResult& result : results) qualities.push_back(result.quality.value_or(NAN));
  const Usual usual = usual_among(qualities, kRanking.least_quality_spread);
  // Among items that have a quality, one without is a scan that the atlas did not fit.
  const bool has_qualities =
      std::ranges::any_of(qualities, [](double own) { return !std::isnan(own); });

  std::vector<Standing> standings;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const ItemResult& result = results[i];
    if (result.failure) standings.push_back({i, -HUGE_VAL});
    if (!result.is_done()) continue;
    const bool is_warned = !result.warnings.empty();
    Standing& own = standings.emplace_back(
        Standing{i, result.quality.value_or(has_qualities && is_warned ? 0 : 1)});
    own.has_low_quality = usual.median - qualities[i] > kRanking.most_score * usual.spread;
    if (is_warned) own.trust -= kRanking.for_warnings;
    own.is_noisy = noises[i] > 0;
    if (own.is_noisy)
      own.trust -= std::min(kRanking.per_noise_score * (1 + noises[i]), kRanking.most_for_noise);
    if (excesses[i].empty()) continue;
    std::ranges::stable_sort(excesses[i], std::greater(), &Excess::score);
    own.trust -=
        std::min(kRanking.per_score * (1 + excesses[i].front().score), kRanking.most_for_volumes);
    for (const Excess& excess : excesses[i]) own.unusual.push_back(excess.volume);
  }
  std::ranges::stable_sort(standings, {}, &Standing::trust);
  return standings;
}

}  // namespace voxseg::run
