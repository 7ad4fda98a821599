// The search of a large table on the CPU. A tile of voxels stays in the first cache, and its costs
// in registers, while the table streams past. Each voxel is read once, at 4 bytes a channel.
#include <algorithm>
#include <array>

#include "core/cpu/block.hpp"
#include "core/cpu/passes.hpp"

namespace voxseg::cpu {
namespace {

constexpr std::size_t kTileVoxels = 64;

template <class T>
struct alignas(64) Tile : std::array<T, kTileVoxels> {};

using TileSamples = std::array<Tile<float>, kMaxChannels>;

/// `lookup_cost` for a whole tile.
template <bool kIsFull>
Tile<float> costs_of(LookupTable table, std::uint32_t k, const TileSamples& samples) {
  table.is_full = kIsFull;
  const float* own = table.values + table.start_of_class(k);
  Tile<float> sums;
  sums.fill(own[0]);
  for (std::uint32_t i = 0; i < table.channels; ++i) {
    Tile<float> z;
    z.fill(own[table.shift_at(i)]);
    const auto add_column = [&](std::uint32_t j) {
      const float anchor = own[table.anchor_at(j)];
      const float factor = own[table.whitening_at(i, j)];
      for (std::size_t v = 0; v < kTileVoxels; ++v)
        z[v] = fmaf(samples[j][v] - anchor, factor, z[v]);
    };
    for (std::uint32_t j = 0; kIsFull && j < i; ++j) add_column(j);
    add_column(i);
    for (std::size_t v = 0; v < kTileVoxels; ++v) sums[v] = fmaf(z[v], z[v], sums[v]);
  }
  return sums;
}

template <bool kIsFull>
Tile<std::uint32_t> search(const LookupTable& table, const TileSamples& samples) {
  Tile<float> least;
  least.fill(kInfinity);
  Tile<std::uint32_t> cheapest{};
  for (std::uint32_t k = 0; k < table.groups * LookupTable::kGroupClasses; ++k) {
    const Tile<float> costs = costs_of<kIsFull>(table, k, samples);
    for (std::size_t v = 0; v < kTileVoxels; ++v) {
      cheapest[v] = costs[v] < least[v] ? k : cheapest[v];
      least[v] = at_most(costs[v], least[v]);
    }
  }
  return cheapest;
}

}  // namespace

void look_up(const LookupTable& table, std::span<const float> samples,
             std::span<std::uint16_t> cheapest, InstructionSet set) {
  for_pieces(cheapest.size(), kTileVoxels, [&](Range tile) {
    TileSamples loaded;
    for (std::size_t channel = 0; channel < table.channels; ++channel) {
      const float* first = &samples[channel * cheapest.size() + tile.begin];
      std::fill(std::copy_n(first, tile.size(), loaded[channel].begin()), loaded[channel].end(),
                0.0F);
    }
    run_with(set, [&] {
      const auto found = table.is_full ? search<true>(table, loaded) : search<false>(table, loaded);
      for (std::size_t v = 0; v < tile.size(); ++v)
        cheapest[tile.begin + v] = static_cast<std::uint16_t>(found[v]);
    });
  });
}

}  // namespace voxseg::cpu
