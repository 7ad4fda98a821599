#include "cuda/gpu_backend.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "cuda/counters.hpp"
#include "cuda/device_volume.hpp"

namespace voxseg::cuda {
namespace {

/// Blocks differ in speed. With several for each place on the GPU, all places end together.
constexpr std::size_t kWavesOfBlocks = 4;

/// Keeps a sweep's strip numbers within 32 bits.
constexpr std::size_t kMaxStripsPerLaunch = std::size_t{1} << 26;

/// The longest that still gives every group of lanes on the GPU several strips, so that all finish
/// at about the same time.
std::size_t period_for(const Box& box, std::size_t resident_strips) {
  constexpr std::size_t kStripsEach = 4;
  constexpr std::size_t kLongest = 16;
  return std::clamp<std::size_t>(std::bit_floor(box.rows() / 2 / (kStripsEach * resident_strips)),
                                 2, kLongest);
}

std::uint32_t narrow(std::size_t value) {
  return static_cast<std::uint32_t>(value);
}

/// The families of kernels for the passes over tiles.
enum class Family { one_channel, few_channels, many_channels_kmeans, many_channels, general };

Family family_for(TilePass pass, const TermTable& terms, bool has_priors,
                  std::size_t most_shared_bytes) {
  if (terms.channels > kMostFastChannels && terms.channels <= kMostSteppedChannels) {
    if (pass != TilePass::nearest_moments) {
      if (many_channels_kernel(terms).shared_bytes <= most_shared_bytes)
        return Family::many_channels;
    } else if (!terms.is_full &&
               many_channels_kmeans_kernel(terms).shared_bytes <= most_shared_bytes) {
      return Family::many_channels_kmeans;
    }
  }
  if (has_priors && (pass == TilePass::mixture_moments || pass == TilePass::assign))
    return Family::general;
  if (terms.channels == 1) return Family::one_channel;
  return terms.channels <= kMostFastChannels && terms.classes <= kMostFastClasses
             ? Family::few_channels
             : Family::general;
}

Kernel<TileArguments> kernel_for(Family family, TilePass pass, SampleType type,
                                 const TermTable& terms) {
  if (family == Family::general) return general_kernel(terms);
  if (family == Family::many_channels) return many_channels_kernel(terms);
  if (family == Family::many_channels_kmeans) return many_channels_kmeans_kernel(terms);
  if (family == Family::few_channels) return few_channels_kernel(pass, terms);
  return pass == TilePass::mixture_moments ? mixture_kernel(type, terms.classes)
                                           : hard_kernel(pass, type, terms.classes);
}

/// That a block takes at a time.
std::size_t block_voxels_of(Family family) {
  if (family == Family::many_channels_kmeans) return kTileVoxels;
  return family >= Family::many_channels ? kBlockThreads : kBlockWarps * kTileVoxels;
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Card& card, Job& job, const Voxels& voxels)
      : turn_(card, job),
        launcher_(card.launcher),
        forced_period_(card.options.strip_period),
        counters_(launcher_),
        volume_(launcher_, card.copier, job.allowance, voxels) {}

  Moments nearest_moments(const TermTable& terms) override {
    return run_tiles(TilePass::nearest_moments, terms);
  }
  Moments mixture_moments(const TermTable& terms) override {
    return run_tiles(TilePass::mixture_moments, terms);
  }
  Moments label_moments(const TermTable& terms) override {
    return run_tiles(TilePass::label_moments, terms);
  }
  void assign(const TermTable& terms) override { run_tiles(TilePass::assign, terms); }
  SweepResult sweep(const TermTable& terms, const SweepRule& rule) override;
  void collect_labels() override { volume_.collect_labels(); }

 private:
  /// What has been learnt about one kind of work, on this volume.
  struct Plan {
    Planner planner;
    std::size_t resident_blocks;
  };

  /// `variant` tells apart the kinds of work that one kernel does. No chunk is smaller than
  /// `least_units`.
  template <class Arguments, class Variant>
  Plan& plan_for(Kernel<Arguments> kernel, Variant variant, const TermTable& terms,
                 std::size_t least_units) {
    const std::tuple key{kernel.entry, static_cast<int>(variant), terms.classes, terms.is_full};
    if (!plans_.contains(key)) {
      plans_.emplace(key, Plan{launcher_.planner(least_units),
                               launcher_.resident_blocks(kernel.entry, kernel.shared_bytes)});
    }
    return plans_.at(key);
  }

  void set_classes(const TermTable& terms, bool in_memory, PassArguments& arguments);
  Moments run_tiles(TilePass pass, const TermTable& terms);
  void sweep_slab(Kernel<SweepArguments> kernel, Plan& plan, const HeldSlab& slab, Range colours,
                  bool is_fast, SweepArguments& arguments);

  Turn turn_;
  Launcher& launcher_;
  std::optional<std::size_t> forced_period_;
  Counters counters_;
  DeviceVolume volume_;
  DeviceMemory<float> terms_;
  std::size_t terms_room_ = 0;
  std::map<std::tuple<const void*, int, std::uint32_t, bool>, Plan> plans_;
};

void GpuBackend::set_classes(const TermTable& terms, bool in_memory, PassArguments& arguments) {
  arguments.terms = terms;
  arguments.terms.values = nullptr;
  arguments.classes.count = terms.classes;
  if (!in_memory) {
    for (std::uint32_t k = 0; k < terms.classes; ++k) arguments.classes.terms[k] = terms.single(k);
    return;
  }
  const auto count = static_cast<std::size_t>(terms.metric() + terms.channels - terms.values);
  if (count > terms_room_) {
    terms_ = launcher_.allocate<float>(count);
    terms_room_ = count;
  }
  launcher_.copy(terms_.get(), terms.values, count * sizeof(float));
  arguments.terms.values = terms_.get();
}

Moments GpuBackend::run_tiles(TilePass pass, const TermTable& terms) {
  const Family family =
      family_for(pass, terms, volume_.has_priors(), launcher_.most_shared_bytes());
  const auto kernel = kernel_for(family, pass, volume_.sample_type(), terms);
  const std::size_t block_voxels = block_voxels_of(family);
  Plan& plan =
      plan_for(kernel, pass, terms, launcher_.multiprocessors() * block_voxels / kTileVoxels);
  Moments moments(terms);
  TileArguments arguments{};
  arguments.pass = pass;
  arguments.counters = counters_.begin(moments.sums.size());
  set_classes(terms, family != Family::one_channel, arguments);

  using Use = DeviceVolume::Use;
  volume_.for_slabs(pass == TilePass::assign ? Use::relabel : Use::read, [&](const HeldSlab& slab) {
    arguments.voxels = slab.voxels;
    arguments.plain = plain_terms(terms, slab.voxels.windows[0]);
    launcher_.run(kernel.name, plan.planner, slab.tiles, [&](Launcher::Queue& queue, Range tiles) {
      arguments.first_tile = tiles.begin;
      arguments.end_tile = tiles.end;
      queue.launch(kernel,
                   std::min(divide_up(tiles.size() * kTileVoxels, block_voxels),
                            kWavesOfBlocks * plan.resident_blocks),
                   arguments);
      if (tiles.end == slab.tiles) counters_.fetch(queue);
    });
  });
  moments.cost = counters_.take(kTotalCounter);
  for (std::size_t i = 0; i < moments.sums.size(); ++i)
    moments.sums[i] = counters_.take(kFirstSumCounter + i);
  return moments;
}

void GpuBackend::sweep_slab(Kernel<SweepArguments> kernel, Plan& plan, const HeldSlab& slab,
                            Range colours, bool is_fast, SweepArguments& arguments) {
  arguments.voxels = slab.voxels;
  arguments.height = narrow(slab.held.y.size());
  arguments.depth = narrow(slab.held.z.size());
  arguments.slab_y = narrow(slab.held.y.begin);
  arguments.slab_z = narrow(slab.held.z.begin);
  const std::size_t block_strips = kBlockThreads >> arguments.log2_row_lanes;
  // A chunk cannot end within a strip, and the general sweep's rows may be very slow.
  const std::size_t suited =
      is_fast ? period_for(slab.own, plan.resident_blocks * block_strips) : 2;
  const std::size_t period = colours.size() == 1 ? 2 : forced_period_.value_or(suited);
  const std::vector<Strips> stages = strips_of(slab.own, colours, period);
  std::size_t units = 0;
  for (const Strips& strips : stages) units += strips.count() * strips.rows_each;
  // A unit is a row. They are numbered stage by stage, so a chunk may need a launch for each.
  launcher_.run(kernel.name, plan.planner, units, [&](Launcher::Queue& queue, Range chunk) {
    std::size_t start = 0;
    for (const Strips& strips : stages) {
      const auto strip_at = [&](std::size_t unit) {
        return std::min((std::max(unit, start) - start) / strips.rows_each, strips.count());
      };
      const std::size_t end = strip_at(chunk.end);
      for (std::size_t first = strip_at(chunk.begin); first < end; first += kMaxStripsPerLaunch) {
        const std::size_t count = std::min(end - first, kMaxStripsPerLaunch);
        arguments.strips = strips;
        arguments.strips.first_y -= arguments.slab_y;
        arguments.strips.first_z += narrow(2 * (first / strips.per_slice)) - arguments.slab_z;
        arguments.first_strip = narrow(first % strips.per_slice);
        arguments.end_strip = narrow(arguments.first_strip + count);
        queue.launch(kernel, std::min(divide_up(count, block_strips), plan.resident_blocks),
                     arguments);
      }
      start += strips.count() * strips.rows_each;
    }
    if (chunk.end == units) counters_.fetch(queue);
  });
}

SweepResult GpuBackend::sweep(const TermTable& terms, const SweepRule& rule) {
  const bool is_fast =
      proposes(rule.optimizer) && terms.channels <= kMostFastChannels && !volume_.has_priors();
  const auto kernel = is_fast ? fast_sweep_kernel(volume_.sample_type(), terms, volume_.pitch())
                              : general_sweep_kernel(volume_.sample_type(), terms);
  const std::size_t cells = volume_.pitch() / kCellVoxels;
  const std::size_t row_lanes =
      is_fast ? std::min<std::size_t>(std::bit_ceil(cells), kWarpLanes) : kWarpLanes;
  Plan& plan = plan_for(kernel, rule.optimizer, terms,
                        launcher_.multiprocessors() * kBlockThreads / row_lanes);

  SweepArguments arguments{};
  arguments.counters = counters_.begin(1);
  set_classes(terms, !is_fast || terms.channels > 1, arguments);
  arguments.pitch = narrow(volume_.pitch());
  arguments.log2_row_lanes = static_cast<std::uint32_t>(std::countr_zero(row_lanes));
  arguments.rule = rule;
  arguments.tickets = counters_.tickets();
  for (const Range colours : colour_phases(volume_.slabs(), volume_.extent())) {
    volume_.for_slabs(DeviceVolume::Use::sweep, [&](const HeldSlab& slab) {
      if (is_fast && terms.channels == 1 && terms.classes <= kMostNibbleClasses)
        arguments.quick = quick_rule(rule, terms, slab.voxels.windows[0]);
      sweep_slab(kernel, plan, slab, colours, is_fast, arguments);
    });
  }
  return {counters_.take(kTotalCounter), counters_.take(kCutCounter)};
}

}  // namespace

std::unique_ptr<Backend> make_backend(Card& card, Job& job, const Voxels& voxels) {
  return std::make_unique<GpuBackend>(card, job, voxels);
}

}  // namespace voxseg::cuda
