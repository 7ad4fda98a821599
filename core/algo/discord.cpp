#include "core/algo/discord.hpp"

#include <array>
#include <numeric>

#include "core/cpu/instruction_set.hpp"
#include "core/parallel.hpp"

namespace voxseg {
namespace {

std::int64_t count_unequal(const Label* a, const Label* b, std::size_t count) {
  std::int64_t total = 0;
  // Counts of a byte vectorise four times as wide.
  for (std::size_t start = 0; start < count; start += 192) {
    std::uint8_t part = 0;
    for (std::size_t i = start; i < std::min(count, start + 192); ++i) {
      part = static_cast<std::uint8_t>(part +
                                       ((a[i] != b[i]) & (a[i] != kOutside) & (b[i] != kOutside)));
    }
    total += part;
  }
  return total;
}

}  // namespace

std::int64_t discord_of(std::span<const Label> labels, const Extent& extent,
                        NeighbourWeights weights) {
  const std::size_t width = extent.x;
  const auto of_row = [&](std::size_t y, std::size_t z) {
    const Label* own = &labels[(z * extent.y + y) * width];
    // An index of -1 has wrapped round, so is beyond the volume.
    const auto with_row = [&](std::size_t other_y, std::size_t other_z, int level, int aside) {
      if (other_y >= extent.y || other_z >= extent.z || level + aside == 0) return std::int64_t{0};
      const Label* other = &labels[(other_z * extent.y + other_y) * width];
      return level * count_unequal(own, other, width) +
             aside * (count_unequal(own + 1, other, width - 1) +
                      count_unequal(own, other + 1, width - 1));
    };
    return weights.x * count_unequal(own, own + 1, width - 1) +
           with_row(y + 1, z, weights.y, weights.xy) + with_row(y, z + 1, weights.z, weights.xz) +
           with_row(y - 1, z + 1, weights.yz, weights.xyz) +
           with_row(y + 1, z + 1, weights.yz, weights.xyz);
  };
  const cpu::InstructionSet set = cpu::supported_instruction_sets().back();
  const auto parts = map_pieces(extent.rows(), divide_up(kVoxelsPerPiece, width), [&](Range rows) {
    std::int64_t part = 0;
    cpu::run_with(set, [&] {
      for (std::size_t row = rows.begin; row < rows.end; ++row)
        part += of_row(row % extent.y, row / extent.y);
    });
    return part;
  });
  return std::accumulate(parts.begin(), parts.end(), std::int64_t{0});
}

}  // namespace voxseg
