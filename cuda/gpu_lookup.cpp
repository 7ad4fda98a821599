// Cuts the search of a large table into batches that fit, and each into chunks over voxels and
// classes.
#include <algorithm>
#include <vector>

#include "cuda/gpu_backend.hpp"

namespace voxseg::cuda {
namespace {

using Key = unsigned long long;

/// Bounds the host's copy of the keys.
constexpr std::size_t kMostBatchVoxels = std::size_t{1} << 24;

/// A block's span of the table: long enough to repay loading its tile, and yet a short launch.
std::uint32_t groups_per_span(const LookupTable& table) {
  return table.is_full ? std::max(256 / triangle(table.channels), 1U) : 8 * (256 / table.channels);
}

}  // namespace

void look_up(Launcher& launcher, Allowance& allowance, const LookupTable& table,
             std::span<const float> samples, std::span<std::uint16_t> cheapest) {
  const std::size_t allowed = allowance.bytes(launcher.free_bytes());
  const std::size_t group_bytes = table.group_size() * sizeof(float);
  const std::size_t tile_bytes = kLookupTileVoxels * (table.channels * sizeof(float) + sizeof(Key));
  const std::size_t most_groups = std::min<std::size_t>(table.groups, allowed / 2 / group_bytes);
  const std::size_t most_tiles =
      std::min(divide_up(std::min(cheapest.size(), kMostBatchVoxels), kLookupTileVoxels),
               (allowed - most_groups * group_bytes) / tile_bytes);
  if (most_groups == 0 || most_tiles == 0) throw too_little_memory(allowed);
  allowance.note_plan(most_groups * group_bytes + most_tiles * tile_bytes);
  const std::size_t plane = most_tiles * kLookupTileVoxels;
  const auto values = launcher.allocate<float>(most_groups * table.group_size());
  const auto batch = launcher.allocate<float>(plane * table.channels);
  const auto best = launcher.allocate<Key>(plane);
  launcher.record().slabs =
      divide_up(cheapest.size(), plane) * divide_up(table.groups, most_groups);

  const auto kernel = lookup_kernel(table);
  Planner planner = launcher.planner(launcher.resident_blocks(kernel.entry, 0));
  LookupArguments arguments{batch.get(), plane, best.get(), table, 0, groups_per_span(table), 0, 0};
  arguments.table.values = values.get();
  std::vector<Key> keys(plane);
  for (std::size_t first = 0; first < cheapest.size(); first += plane) {
    const std::size_t voxels = std::min(plane, cheapest.size() - first);
    for (std::size_t channel = 0; channel < table.channels; ++channel) {
      launcher.copy(batch.get() + channel * plane, &samples[channel * cheapest.size() + first],
                    voxels * sizeof(float));
    }
    if (first > 0) launcher.zero(best.get(), plane * sizeof(Key));
    arguments.tiles = static_cast<std::uint32_t>(divide_up(voxels, kLookupTileVoxels));
    for (std::size_t group = 0; group < table.groups; group += most_groups) {
      const std::size_t groups = std::min(most_groups, table.groups - group);
      if (first == 0 || groups < table.groups) {
        launcher.copy(values.get(), table.values + group * table.group_size(),
                      groups * group_bytes);
      }
      arguments.table.groups = static_cast<std::uint32_t>(groups);
      arguments.first_class = static_cast<std::uint32_t>(group * LookupTable::kGroupClasses);
      const std::size_t units = arguments.tiles * divide_up(groups, arguments.groups_per_span);
      launcher.run(kernel.name, planner, units, [&](Launcher::Queue& queue, Range chunk) {
        arguments.first_unit = chunk.begin;
        queue.launch(kernel, chunk.size(), arguments);
      });
    }
    launcher.copy(keys.data(), best.get(), voxels * sizeof(Key));
    // A voxel without a finite cost still has the key 0.
    std::ranges::transform(std::span(keys).first(voxels), &cheapest[first],
                           [](Key key) { return static_cast<std::uint16_t>(key == 0 ? 0 : ~key); });
  }
}

}  // namespace voxseg::cuda
