// The words for options' values, on the command line and in reports.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "core/run/request.hpp"

namespace voxseg::run {

template <class Value>
struct Named {
  std::string_view word;
  Value value;
};

constexpr auto kPresets = std::to_array<Named<Preset>>(
    {{"brain", Preset::brain}, {"brain-t2", Preset::brain_t2}, {"ct", Preset::ct}});

constexpr auto kStages = std::to_array<Named<Stage>>(
    {{"kmeans", Stage::kmeans}, {"em", Stage::em}, {"mrf", Stage::mrf}});

constexpr auto kCovariances = std::to_array<Named<Covariance>>(
    {{"full", Covariance::full}, {"diagonal", Covariance::diagonal}, {"tied", Covariance::tied}});

constexpr auto kOptimizers =
    std::to_array<Named<Optimizer>>({{"metropolis", Optimizer::metropolis},
                                     {"mmd", Optimizer::mmd},
                                     {"gibbs", Optimizer::gibbs},
                                     {"icm", Optimizer::icm},
                                     {"mean-field", Optimizer::mean_field}});

constexpr auto kNeighbourCounts = std::to_array<Named<int>>({{"6", 6}, {"18", 18}, {"26", 26}});

/// "" if the value has none.
template <class Names, class Value>
std::string_view word_for(const Names& names, const Value& value) {
  const auto found =
      std::ranges::find_if(names, [&](const auto& named) { return named.value == value; });
  return found == names.end() ? "" : found->word;
}

}  // namespace voxseg::run
