#include "core/atlas/atlas.hpp"

#include <algorithm>
#include <numeric>

#include "core/base/parallel.hpp"

namespace voxseg {
namespace {

struct WeightedIndex {
  std::uint16_t index;
  std::uint8_t weight;
};

/// Appends a cell's entries, and returns how many. The greatest comes first, and takes what
/// rounding leaves over.
std::uint32_t round_weights(std::span<const float> weights, unsigned step,
                            std::vector<WeightedIndex>& entries) {
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  const float steps_per_weight = kCellWeight / (total * static_cast<float>(step));
  const auto greatest =
      static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin());
  const std::size_t first = entries.size();
  entries.push_back({static_cast<std::uint16_t>(greatest), kCellWeight});
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0 || i == greatest) continue;
    const unsigned own = step * rounded_product(weights[i], steps_per_weight);
    if (own == 0 || own >= entries[first].weight || entries.size() - first == kMostCellEntries)
      continue;
    entries[first].weight = static_cast<std::uint8_t>(entries[first].weight - own);
    entries.push_back({static_cast<std::uint16_t>(i), static_cast<std::uint8_t>(own)});
  }
  return static_cast<std::uint32_t>(entries.size() - first);
}

/// Sets the map's starts, from `count` weights at each cell. Returns the entries slice by slice.
template <class Weigh>
std::vector<std::vector<WeightedIndex>> round_cells(ProbabilityMap& map, std::size_t count,
                                                    unsigned step, const Weigh& weigh) {
  const Site size = map.lattice().size;
  map.starts.assign(map.extent.voxels() + 1, 0);
  auto slices = map_pieces(map.extent.z, 1, [&](Range slice) {
    std::vector<WeightedIndex> entries;
    std::vector<float> weights(count);
    std::uint32_t* next = &map.starts[slice.begin * map.extent.x * map.extent.y + 1];
    for (Site site{0, 0, static_cast<std::int32_t>(slice.begin)}; site.y < size.y; ++site.y) {
      for (site.x = 0; site.x < size.x; ++site.x) {
        std::ranges::fill(weights, 0.0F);
        weigh(site, weights.data());
        *next++ = round_weights(weights, step, entries);
      }
    }
    return entries;
  });
  std::partial_sum(map.starts.begin(), map.starts.end(), map.starts.begin());
  map.entries.clear();
  map.entries.reserve(map.starts.back());
  return slices;
}

}  // namespace

void Atlas::fill(unsigned step, const Weigh& weigh) {
  const LabelTable& table = description.table;
  map.classes = table.intensity_classes.size();
  const auto slices = round_cells(map, table.labels.size(), step, weigh);
  labels = {map.starts.back(), table.labels.size()};
  for (const std::vector<WeightedIndex>& slice : slices) {
    for (const auto [label, weight] : slice) {
      labels.set(map.entries.size(), label);
      map.entries.push_back(
          {static_cast<std::uint8_t>(table.labels[label].intensity_class), weight});
    }
  }
}

ProbabilityMap halved(const ProbabilityMap& map) {
  const Extent fine = map.extent;
  ProbabilityMap coarse{
      {fine.x / 2 + 1, fine.y / 2 + 1, fine.z / 2 + 1}, 2 * map.spacing, map.origin, map.classes};
  const auto tap = [](std::int32_t centre, std::size_t i, std::size_t size) {
    return std::clamp<std::size_t>(2 * static_cast<std::size_t>(centre) + i, 1, size) - 1;
  };
  const auto slices = round_cells(coarse, map.classes, 1, [&](Site site, float* weights) {
    // Integers add up with a shorter latency than floats.
    std::array<std::uint32_t, LabelTable::kMostIntensityClasses> sums;
    std::fill_n(sums.begin(), map.classes, 0);
    for (std::size_t row = 0; row < 9; ++row) {
      const std::size_t start =
          (tap(site.z, row / 3, fine.z) * fine.y + tap(site.y, row % 3, fine.y)) * fine.x;
      const unsigned doublings = (row / 3 == 1 ? 1 : 0) + (row % 3 == 1 ? 1 : 0);
      for (std::size_t i = 0; i < 3; ++i) {
        for (const CellEntry entry : map.cell(start + tap(site.x, i, fine.x)))
          sums[entry.intensity_class] += entry.weight << (doublings + (i == 1 ? 1 : 0));
      }
    }
    for (std::size_t k = 0; k < map.classes; ++k) weights[k] = static_cast<float>(sums[k]);
  });
  for (const std::vector<WeightedIndex>& slice : slices) {
    for (const auto [k, weight] : slice)
      coarse.entries.push_back({static_cast<std::uint8_t>(k), weight});
  }
  return coarse;
}

}  // namespace voxseg
