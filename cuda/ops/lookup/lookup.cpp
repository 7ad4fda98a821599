// Cuts the search of a large table into batches that fit, and each into chunks over voxels and
// classes. A shortlist settles most voxels where it can, and the exact search takes the rest.
#include "core/ops/lookup/lookup.hpp"

#include <algorithm>
#include <utility>

#include "cuda/ops/loads.hpp"
#include "cuda/ops/lookup/cost_bounds.hpp"

namespace voxseg::cuda {
namespace {

/// So many voxels show whether the shortlist settles enough.
constexpr std::size_t kPilotVoxels = 4096;

/// A block's span of the table: long enough to repay loading its tile, and yet a short launch.
std::uint32_t groups_per_span(const LookupTable& table) {
  return table.is_full ? std::max(256 / triangle(table.channels), 1U) : 8 * (256 / table.channels);
}

/// With fewer classes or channels, the exact search is as quick.
bool repays_shortlist(const LookupTable& table) {
  return !table.is_full && table.channels >= 8 && table.groups * LookupTable::kGroupClasses >= 4096;
}

class Search {
 public:
  Search(const Lookup& op, const Slab& slab) : slab_(slab), table_(op.table) {
    const std::size_t group_bytes = table_.group_size() * sizeof(float);
    const std::size_t bounds_bytes = bounds_size(table_) * sizeof(float);
    const std::size_t room = slab.spare_bytes / 4 * 3;
    // The shortlist needs tensor cores.
    const bool tries_bounds = launcher_of(slab).gpu().architecture() >= 80 &&
                              repays_shortlist(table_) &&
                              table_.groups * group_bytes + bounds_bytes <= room;
    most_groups_ = std::clamp<std::size_t>(room / group_bytes, 1, table_.groups);
    values_ = slab.scratch<float>(most_groups_ * table_.group_size());
    if (tries_bounds) {
      hold_part(0);
      bounds_ = bounds_of(table_, values_, slab);
    }

    const std::size_t used = most_groups_ * group_bytes + (tries_bounds ? bounds_bytes : 0);
    const std::size_t tile_bytes = kLookupTileVoxels * (sizeof(float) * table_.channels + 20);
    const std::size_t tiles =
        std::clamp<std::size_t>((slab.spare_bytes - std::min(used, slab.spare_bytes)) / tile_bytes,
                                1, slab.patch.plane / kLookupTileVoxels);
    const std::size_t plane = tiles * kLookupTileVoxels;
    arguments_ = {{},
                  {slab.zeros<float>(plane * table_.channels), plane,
                   slab.scratch<std::uint64_t>(plane), slab.zeros<LookupKey>(plane),
                   bounds_ ? slab.zeros<std::uint32_t>(plane) : nullptr, slab.zeros<Counter>(1), 0},
                  op.samples,
                  table_.channels,
                  op.indices,
                  0};
  }

  void run() {
    std::size_t tried = 0;
    std::size_t doubtful = 0;
    for (Range places{0, 0}; places.end < slab_.patch.plane;) {
      const std::size_t most = std::min<std::size_t>(
          arguments_.batch.plane, bounds_ && tried < kPilotVoxels ? kPilotVoxels : SIZE_MAX);
      places = {places.end, std::min(places.end + most, slab_.patch.plane)};
      std::size_t voxels = collect(places);
      if (bounds_ && voxels > 0) {
        tried += voxels;
        shortlist(voxels);
        doubtful += voxels = collect(places);
        if (doubtful > tried / 2 && tried >= kPilotVoxels) bounds_.reset();
      }
      if (voxels > 0) search_exactly(voxels);
    }
  }

 private:
  /// Returns how many voxels it found.
  std::size_t collect(Range places) {
    arguments_.first_place = places.begin;
    run_over_items(slab_, collect_kernel(), {200 + 40.0 * table_.channels, 0}, places.size(), 1,
                   arguments_, sizeof(arguments_));
    Batch& batch = arguments_.batch;
    const Counter before =
        std::exchange(batch.collected_before, slab_.fetch(batch.collected, 1)[0]);
    return batch.collected_before - before;
  }

  void settle(std::size_t voxels, bool has_doubts) {
    BatchArguments arguments = arguments_;
    if (!has_doubts) arguments.batch.doubts = nullptr;
    run_over_items(slab_, settle_kernel(), {200, 0}, voxels, 1, arguments, sizeof(arguments));
  }

  /// Has the GPU hold the part of the table that starts at `group`, and returns its groups.
  std::size_t hold_part(std::size_t group) {
    const std::size_t groups = std::min(most_groups_, table_.groups - group);
    if (std::exchange(held_group_, group) != group) {
      slab_.stream->copy(values_, table_.values + group * table_.group_size(),
                         groups * table_.group_size() * sizeof(float), Direction::to_gpu);
    }
    return groups;
  }

  /// Takes the batch through the part of the table that starts at `group`. `steps` are those of one
  /// of a class's values at a voxel.
  template <class Arguments>
  void search_part(Kernel<Arguments> kernel, double steps, std::size_t voxels, std::size_t group,
                   Arguments& arguments) {
    const std::size_t groups = hold_part(group);
    arguments.samples = arguments_.batch.samples;
    arguments.plane = arguments_.batch.plane;
    arguments.best = arguments_.batch.best;
    arguments.table = table_;
    arguments.table.values = values_;
    arguments.table.groups = narrow(groups);
    arguments.first_class = narrow(group * LookupTable::kGroupClasses);
    arguments.tiles = narrow(divide_up(voxels, kLookupTileVoxels));
    const std::size_t values =
        std::min<std::size_t>(arguments.groups_per_span, groups) * table_.group_size();
    const double unit_steps =
        kLookupTileVoxels * (200 + 40.0 * table_.channels + steps * static_cast<double>(values));
    Launcher& launcher = launcher_of(slab_);
    const Load load{arguments.tiles * divide_up(groups, arguments.groups_per_span),
                    launcher.gpu().multiprocessors(), kMostLaunchVoxels,
                    [=](Range units) { return unit_steps * static_cast<double>(units.size()); }};
    launcher.run(kernel, load, [&](Chunk& chunk, Range units) {
      arguments.first_unit = units.begin;
      chunk.add(kernel, units.size(), arguments);
    });
  }

  void search_exactly(std::size_t voxels) {
    LookupArguments arguments{};
    arguments.groups_per_span = groups_per_span(table_);
    for (std::size_t group = 0; group < table_.groups; group += most_groups_)
      search_part(lookup_kernel(table_), table_.is_full ? 8 : 1, voxels, group, arguments);
    settle(voxels, false);
  }

  void shortlist(std::size_t voxels) {
    ShortlistArguments arguments{};
    arguments.groups_per_span = kShortlistSpanClasses / LookupTable::kGroupClasses;
    arguments.stages = bounds_.value().stages;
    arguments.doubts = arguments_.batch.doubts;
    std::ranges::copy(bounds_.value().centres, std::begin(arguments.centres));
    search_part(shortlist_kernel(), 0.5, voxels, 0, arguments);
    settle(voxels, true);
  }

  const Slab& slab_;
  LookupTable table_;
  /// The groups of classes that the GPU has room for.
  std::size_t most_groups_ = 0;
  std::optional<std::size_t> held_group_;
  float* values_ = nullptr;
  /// Nothing if there is no shortlist, or it settles too little.
  std::optional<CostBounds> bounds_;
  BatchArguments arguments_{};
};

}  // namespace
}  // namespace voxseg::cuda

void voxseg::on_gpu(const Lookup& op, const Slab& slab) {
  cuda::Search(op, slab).run();
}
