// Cuts the search of a large table into batches that fit, and each into chunks over voxels and
// classes. A shortlist settles most voxels where it can, and the exact search takes the rest.
#include <algorithm>
#include <utility>
#include <vector>

#include "cuda/cost_bounds.hpp"
#include "cuda/gpu_backend.hpp"

namespace voxseg::cuda {
namespace {

/// Bounds the host's copy of the keys.
constexpr std::size_t kMostBatchVoxels = std::size_t{1} << 24;

/// A first batch of this size shows whether the shortlist settles enough.
constexpr std::size_t kPilotVoxels = 4096;

/// A block's span of the table: long enough to repay loading its tile, and yet a short launch.
std::uint32_t groups_per_span(const LookupTable& table) {
  return table.is_full ? std::max(256 / triangle(table.channels), 1U) : 8 * (256 / table.channels);
}

/// With fewer classes or channels, the exact search takes less than the copies.
bool repays_shortlist(const LookupTable& table) {
  return !table.is_full && table.channels >= 8 && table.groups * LookupTable::kGroupClasses >= 4096;
}

/// A voxel without a finite cost still has the key 0.
std::uint16_t class_in(LookupKey key) {
  return static_cast<std::uint16_t>(key == 0 ? 0 : ~key);
}

class Search {
 public:
  Search(Launcher& launcher, Allowance& allowance, const LookupTable& table, std::size_t voxels)
      : launcher_(launcher),
        table_(table),
        exact_planner_(planner_for(lookup_kernel(table).entry)) {
    const std::size_t allowed = allowance.bytes(launcher.free_bytes());
    const std::size_t group_bytes = table.group_size() * sizeof(float);
    const std::size_t bounds_bytes = bounds_size(table) * sizeof(float);
    std::optional<CostBounds> bounds;
    if (launcher.has_tensor_cores() && repays_shortlist(table) &&
        table.groups * group_bytes + bounds_bytes <= allowed / 2)
      bounds = bounds_of(table);
    most_groups_ = std::min<std::size_t>(table.groups, allowed / 2 / group_bytes);
    const std::size_t table_bytes = most_groups_ * group_bytes + (bounds ? bounds_bytes : 0);
    const std::size_t tile_bytes =
        kLookupTileVoxels *
        (table.channels * sizeof(float) + sizeof(LookupKey) + (bounds ? sizeof(std::uint32_t) : 0));
    const std::size_t tiles =
        std::min(divide_up(std::min(voxels, kMostBatchVoxels), kLookupTileVoxels),
                 (allowed - table_bytes) / tile_bytes);
    if (most_groups_ == 0 || tiles == 0) throw too_little_memory(allowed);
    allowance.note_plan(table_bytes + tiles * tile_bytes);
    plane_ = tiles * kLookupTileVoxels;
    values_ = launcher.allocate<float>(most_groups_ * table.group_size());
    batch_ = launcher.allocate<float>(plane_ * table.channels);
    best_ = launcher.allocate<LookupKey>(plane_);
    launcher.record().slabs = divide_up(voxels, plane_) * divide_up(table.groups, most_groups_);
    if (bounds) hold(*bounds);
  }

  void run(std::span<const float> samples, std::span<std::uint16_t> cheapest) {
    for (std::size_t first = 0; first < cheapest.size();) {
      const std::size_t most = shortlist_ && first == 0 ? std::min(kPilotVoxels, plane_) : plane_;
      const auto found = cheapest.subspan(first, std::min(most, cheapest.size() - first));
      const Channels batch{&samples[first], cheapest.size(), found.size()};
      upload(batch);
      if (!shortlist_ || !settle(batch, found)) {
        shortlist_.reset();
        std::ranges::transform(search_exactly(found.size()), found.begin(), class_in);
      }
      first += found.size();
    }
  }

 private:
  /// Voxels on the host.
  struct Channels {
    const float* first;
    std::size_t plane;
    std::size_t voxels;
  };

  struct Shortlist {
    Planner planner;
    std::vector<float> centres;
    DeviceMemory<float> stages;
    DeviceMemory<std::uint32_t> doubts;
  };

  Planner planner_for(const void* entry) const {
    return launcher_.planner(launcher_.resident_blocks(entry, 0));
  }

  void hold(const CostBounds& bounds) {
    shortlist_ = {planner_for(shortlist_kernel().entry), bounds.centres,
                  launcher_.allocate<float>(bounds.stages.size()),
                  launcher_.allocate<std::uint32_t>(plane_)};
    launcher_.copy(shortlist_->stages.get(), bounds.stages.data(),
                   bounds.stages.size() * sizeof(float));
  }

  void upload(const Channels& batch) {
    for (std::size_t channel = 0; channel < table_.channels; ++channel) {
      launcher_.copy(batch_.get() + channel * plane_, batch.first + channel * batch.plane,
                     batch.voxels * sizeof(float));
    }
    launcher_.zero(best_.get(), batch.voxels * sizeof(LookupKey));
  }

  template <class T>
  std::vector<T> download(const DeviceMemory<T>& memory, std::size_t count) {
    std::vector<T> values(count);
    launcher_.copy(values.data(), memory.get(), count * sizeof(T));
    return values;
  }

  /// Takes the batch through the part of the table that starts at `group`.
  template <class Arguments>
  void search_part(Kernel<Arguments> kernel, Planner& planner, std::size_t voxels,
                   std::size_t group, Arguments& arguments) {
    const std::size_t groups = std::min(most_groups_, table_.groups - group);
    if (std::exchange(held_group_, group) != group) {
      launcher_.copy(values_.get(), table_.values + group * table_.group_size(),
                     groups * table_.group_size() * sizeof(float));
    }
    arguments.samples = batch_.get();
    arguments.plane = plane_;
    arguments.best = best_.get();
    arguments.table = table_;
    arguments.table.values = values_.get();
    arguments.table.groups = static_cast<std::uint32_t>(groups);
    arguments.first_class = static_cast<std::uint32_t>(group * LookupTable::kGroupClasses);
    arguments.tiles = static_cast<std::uint32_t>(divide_up(voxels, kLookupTileVoxels));
    const std::size_t units = arguments.tiles * divide_up(groups, arguments.groups_per_span);
    launcher_.run(kernel.name, planner, units, [&](Launcher::Queue& queue, Range chunk) {
      arguments.first_unit = chunk.begin;
      queue.launch(kernel, chunk.size(), arguments);
    });
  }

  std::vector<LookupKey> search_exactly(std::size_t voxels) {
    LookupArguments arguments{};
    arguments.groups_per_span = groups_per_span(table_);
    for (std::size_t group = 0; group < table_.groups; group += most_groups_)
      search_part(lookup_kernel(table_), exact_planner_, voxels, group, arguments);
    return download(best_, voxels);
  }

  /// Returns the voxels that it leaves in doubt.
  std::vector<std::size_t> shortlist(std::span<std::uint16_t> found) {
    ShortlistArguments arguments{};
    arguments.groups_per_span = kShortlistSpanClasses / LookupTable::kGroupClasses;
    arguments.stages = shortlist_->stages.get();
    arguments.doubts = shortlist_->doubts.get();
    std::ranges::copy(shortlist_->centres, std::begin(arguments.centres));
    launcher_.zero(arguments.doubts, found.size() * sizeof(std::uint32_t));
    search_part(shortlist_kernel(), shortlist_->planner, found.size(), 0, arguments);
    const std::vector<LookupKey> keys = download(best_, found.size());
    const std::vector<std::uint32_t> doubts = download(shortlist_->doubts, found.size());
    std::vector<std::size_t> doubtful;
    for (std::size_t voxel = 0; voxel < found.size(); ++voxel) {
      found[voxel] = class_in(keys[voxel]);
      if (doubts[voxel] >= keys[voxel] >> 32) doubtful.push_back(voxel);
    }
    return doubtful;
  }

  /// Returns false, and leaves the batch on the GPU, if the shortlist settles too little of it.
  bool settle(const Channels& batch, std::span<std::uint16_t> found) {
    const std::vector<std::size_t> doubtful = shortlist(found);
    if (doubtful.size() > found.size() / 2) return false;
    if (doubtful.empty()) return true;
    std::vector<float> samples;
    for (std::size_t channel = 0; channel < table_.channels; ++channel) {
      for (const std::size_t voxel : doubtful)
        samples.push_back(batch.first[channel * batch.plane + voxel]);
    }
    upload({samples.data(), doubtful.size(), doubtful.size()});
    const std::vector<LookupKey> keys = search_exactly(doubtful.size());
    for (std::size_t i = 0; i < doubtful.size(); ++i) found[doubtful[i]] = class_in(keys[i]);
    return true;
  }

  Launcher& launcher_;
  LookupTable table_;
  Planner exact_planner_;
  /// The voxels, and the groups of classes, that the GPU has room for.
  std::size_t plane_ = 0;
  std::size_t most_groups_ = 0;
  std::optional<std::size_t> held_group_;
  DeviceMemory<float> values_;
  DeviceMemory<float> batch_;
  DeviceMemory<LookupKey> best_;
  std::optional<Shortlist> shortlist_;
};

}  // namespace

void look_up(Launcher& launcher, Allowance& allowance, const LookupTable& table,
             std::span<const float> samples, std::span<std::uint16_t> cheapest) {
  Search(launcher, allowance, table, cheapest.size()).run(samples, cheapest);
}

}  // namespace voxseg::cuda
