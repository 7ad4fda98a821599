#include "core/base/atlas.hpp"

#include <algorithm>
#include <numeric>

namespace voxseg {
namespace {

/// Appends them, and returns how many. The greatest takes what rounding leaves over.
std::uint32_t round_to_shares(std::span<const float> weights, unsigned step,
                              std::vector<Share>& shares) {
  const float total = std::accumulate(weights.begin(), weights.end(), 0.0F);
  const float steps_per_weight = kFullShare / (total * static_cast<float>(step));
  const auto greatest =
      static_cast<std::size_t>(std::ranges::max_element(weights) - weights.begin());
  const std::size_t first = shares.size();
  shares.push_back({static_cast<std::uint8_t>(greatest), kFullShare});
  for (std::size_t kind = 0; kind < weights.size(); ++kind) {
    if (weights[kind] == 0 || kind == greatest) continue;
    const unsigned own = step * rounded_product(weights[kind], steps_per_weight);
    if (own == 0 || own >= shares[first].weight) continue;
    shares[first].weight = static_cast<std::uint8_t>(shares[first].weight - own);
    shares.push_back({static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(own)});
  }
  return static_cast<std::uint32_t>(shares.size() - first);
}

}  // namespace

AtlasCells Atlas::cells(const std::uint32_t* held_starts, const Share* held_shares) const {
  return {held_starts, held_shares, Lattice3::of(extent.axes(), origin, spacing),
          static_cast<std::uint32_t>(kinds())};
}

void Atlas::fill(unsigned step,
                 const std::function<void(std::size_t, std::size_t, std::size_t, float*)>& weigh) {
  starts.assign(extent.voxels() + 1, 0);
  const auto slices = map_pieces(extent.z, 1, [&](Range slice) {
    std::vector<Share> own;
    std::vector<float> weights(kinds());
    std::uint32_t* count = &starts[slice.begin * extent.x * extent.y + 1];
    for (std::size_t y = 0; y < extent.y; ++y) {
      for (std::size_t x = 0; x < extent.x; ++x) {
        std::ranges::fill(weights, 0.0F);
        weigh(x, y, slice.begin, weights.data());
        *count++ = round_to_shares(weights, step, own);
      }
    }
    return own;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  shares.clear();
  shares.reserve(starts.back());
  for (const std::vector<Share>& slice : slices)
    shares.insert(shares.end(), slice.begin(), slice.end());
}

Atlas halved(const Atlas& atlas) {
  const Extent fine = atlas.extent;
  Atlas coarse{
      {fine.x / 2 + 1, fine.y / 2 + 1, fine.z / 2 + 1}, 2 * atlas.spacing, atlas.origin, true};
  std::vector<std::uint8_t> looks(atlas.kinds());
  for (std::size_t kind = 0; kind < looks.size(); ++kind)
    looks[kind] = static_cast<std::uint8_t>(atlas.look_of(kind));
  // The weights are 1, 2, 1 along each axis.
  const auto tap = [](std::size_t centre, std::size_t i, std::size_t size) {
    return std::clamp<std::size_t>(2 * centre + i, 1, size) - 1;
  };
  coarse.fill(1, [&](std::size_t x, std::size_t y, std::size_t z, float* weights) {
    std::array<std::uint32_t, kLooks> sums{};
    for (std::size_t row = 0; row < 9; ++row) {
      const std::size_t start =
          (tap(z, row / 3, fine.z) * fine.y + tap(y, row % 3, fine.y)) * fine.x;
      const unsigned doublings = (row / 3 == 1 ? 1 : 0) + (row % 3 == 1 ? 1 : 0);
      for (std::size_t i = 0; i < 3; ++i) {
        for (const Share share : atlas.cell(start + tap(x, i, fine.x)))
          sums[looks[share.kind]] += share.weight << (doublings + (i == 1 ? 1 : 0));
      }
    }
    std::ranges::transform(sums, weights,
                           [](std::uint32_t sum) { return static_cast<float>(sum); });
  });
  return coarse;
}

}  // namespace voxseg
