#include "core/fit/head/histograms.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/instruction_set.hpp"
#include "core/fit/terms.hpp"
#include "core/ops/registration/arithmetic.hpp"

namespace voxseg {
namespace {

constexpr double kLeastRatio = 1e-3;

/// The look that stands for all those of its tissue.
constexpr Look family_of(Look look) {
  switch (look) {
    case Look::inner_vessel:
      return Look::vessel;
    case Look::canal:
    case Look::ventricle:
      return Look::csf;
    case Look::cerebellum:
    case Look::striatum:
      return Look::cortex;
    case Look::pallidum:
    case Look::stem:
      return Look::white;
    default:
      return look;
  }
}

}  // namespace

void Histograms::learn(std::span<const std::int64_t> tallies, const Atlas& atlas) {
  const std::size_t kinds = atlas.kinds();
  for (std::size_t bin = 0; bin < bins(); ++bin) {
    counts_[bin] = {};
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      counts_[bin][index_of(atlas.look_of(kind))] +=
          static_cast<double>(tallies[bin * kinds + kind]) / kTallyUnit;
    }
  }
}

double Histograms::count(Look look) const {
  double sum = 0;
  for (const auto& row : counts_) sum += row[index_of(look)];
  return sum;
}

std::vector<float> Histograms::likelihoods(const Atlas& atlas, double kinship) const {
  // Points that each family is given beforehand, spread as all are.
  constexpr double kVaguePoints = 4;
  std::array<double, kLooks> totals{};
  std::array<double, kLooks> family_totals{};
  const auto family = [](std::size_t look) { return index_of(family_of(static_cast<Look>(look))); };
  for (std::size_t look = 0; look < kLooks; ++look)
    family_totals[family(look)] += totals[look] = count(static_cast<Look>(look));
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);
  const std::size_t kinds = atlas.kinds();
  std::vector<float> table(bins() * kinds, 1);
  for (std::size_t bin = 0; bin < bins(); ++bin) {
    const auto& row = counts_[bin];
    const double in_bin = std::accumulate(row.begin(), row.end(), 0.0);
    if (!(in_bin > 0)) continue;
    const double rarity = total / in_bin;
    std::array<double, kLooks> families{};
    for (std::size_t look = 0; look < kLooks; ++look) families[family(look)] += row[look];
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      const std::size_t look = index_of(atlas.look_of(kind));
      const double shared = (families[family(look)] * rarity + kVaguePoints) /
                            (family_totals[family(look)] + kVaguePoints);
      const double own = (row[look] * rarity + kinship * shared) / (totals[look] + kinship);
      table[bin * kinds + kind] = static_cast<float>(std::max(own, kLeastRatio));
    }
  }
  return table;
}

std::vector<float> Histograms::sharpened(const Atlas& atlas, double kinship) const {
  // Where the atlas is misplaced, a tissue's histogram takes in its neighbours'. Most so the
  // ventricles', which would then never shrink to a young brain's.
  constexpr float kPower = 1.15F;
  constexpr float kVentriclePower = 2;
  std::vector<double> in_bins;
  for (const auto& row : counts_) in_bins.push_back(std::accumulate(row.begin(), row.end(), 0.0));
  const double total = std::accumulate(in_bins.begin(), in_bins.end(), 0.0);
  std::vector<float> table = likelihoods(atlas, kinship);
  const std::size_t kinds = atlas.kinds();
  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  for (std::size_t kind = 0; kind < kinds && total > 0; ++kind) {
    const Look look = atlas.look_of(kind);
    if (!is_in_cranium(look)) continue;
    double mean = 0;
    cpu::run_with(set, [&] {
      for (std::size_t bin = 0; bin < bins(); ++bin) {
        float& own = table[bin * kinds + kind];
        own = portable_power(own, look == Look::ventricle ? kVentriclePower : kPower);
        mean += own * in_bins[bin] / total;
      }
    });
    for (std::size_t i = kind; i < table.size(); i += kinds)
      table[i] = static_cast<float>(std::max(table[i] / mean, kLeastRatio));
  }
  return table;
}

double Histograms::information(const std::vector<std::vector<Look>>& sets) const {
  const auto entropy_term = [](double count) { return count > 0 ? count * log2_of(count) : 0; };
  std::vector<double> in_sets(sets.size());
  double bits = 0;
  for (std::size_t bin = 0; bin < bins(); ++bin) {
    double in_bin = 0;
    for (std::size_t i = 0; i < sets.size(); ++i) {
      double both = 0;
      for (const Look look : sets[i]) both += count(bin, look);
      bits += entropy_term(both);
      in_sets[i] += both;
      in_bin += both;
    }
    bits -= entropy_term(in_bin);
  }
  for (const double own : in_sets) bits -= entropy_term(own);
  const double total = std::accumulate(in_sets.begin(), in_sets.end(), 0.0);
  return total > 0 ? (bits + entropy_term(total)) / total : 0;
}

}  // namespace voxseg
