// The search of a large table on the CPU. A tile of voxels stays in the first cache, and its costs
// in registers, while the table streams past. Each voxel is read once, at 4 bytes a channel.
#include "core/ops/lookup/lookup.hpp"

#include <algorithm>
#include <array>

#include "core/ops/apply.hpp"

namespace voxseg {
namespace {

constexpr std::size_t kSearchedVoxels = 64;

template <class T>
struct alignas(64) Tile : std::array<T, kSearchedVoxels> {};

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
      for (std::size_t v = 0; v < kSearchedVoxels; ++v)
        z[v] = fmaf(samples[j][v] - anchor, factor, z[v]);
    };
    for (std::uint32_t j = 0; kIsFull && j < i; ++j) add_column(j);
    add_column(i);
    for (std::size_t v = 0; v < kSearchedVoxels; ++v) sums[v] = fmaf(z[v], z[v], sums[v]);
  }
  return sums;
}

template <bool kIsFull>
Tile<std::uint32_t> search(const LookupTable& table, const TileSamples& samples) {
  Tile<float> least;
  least.fill(INFINITY);
  Tile<std::uint32_t> cheapest{};
  for (std::uint32_t k = 0; k < table.groups * LookupTable::kGroupClasses; ++k) {
    const Tile<float> costs = costs_of<kIsFull>(table, k, samples);
    for (std::size_t v = 0; v < kSearchedVoxels; ++v) {
      cheapest[v] = costs[v] < least[v] ? k : cheapest[v];
      least[v] = at_most(costs[v], least[v]);
    }
  }
  return cheapest;
}

}  // namespace

void on_cpu(const Lookup& op, const Slab& slab) {
  const LookupTable& table = op.table;
  for_pieces(slab.extent.voxels(), kSearchedVoxels, [&](Range tile) {
    const std::span labels(slab.patch.labels + tile.begin, tile.size());
    Tile<std::uint32_t> found{};
    if (std::ranges::max(labels) != kOutside) {
      TileSamples loaded;
      for (std::size_t channel = 0; channel < table.channels; ++channel) {
        const float* first = op.samples + channel * slab.patch.plane + tile.begin;
        std::fill(std::copy_n(first, tile.size(), loaded[channel].begin()), loaded[channel].end(),
                  0.0F);
      }
      cpu::run_with(slab.instructions, [&] {
        found = table.is_full ? search<true>(table, loaded) : search<false>(table, loaded);
      });
    }
    for (std::size_t v = 0; v < tile.size(); ++v)
      op.indices[tile.begin + v] =
          static_cast<std::uint16_t>(labels[v] == kOutside ? 0 : found[v] + 1);
  });
}

std::size_t lookup_scratch_bytes(const LookupTable& table) {
  // The table, a GPU's bounds on its costs, and as much again for the voxels being searched.
  return 4 * sizeof(float) * table.groups * table.group_size();
}

Volume<std::uint16_t> look_up(const Scan& scan, const LookupTable& table) {
  const Volume<float> samples(scan.samples);
  Volume<std::uint16_t> indices = scan.make<std::uint16_t>();
  Footprint footprint = scan.footprint({reads(samples), writes(indices)});
  footprint.scratch_bytes = lookup_scratch_bytes(table);
  scan.queue->run(footprint, [&](const Slab& slab) {
    apply(Lookup{table, slab[samples], slab[indices]}, slab);
  });
  return indices;
}

}  // namespace voxseg
