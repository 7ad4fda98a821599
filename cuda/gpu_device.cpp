

// The CUDA back end: turns each pass into chunks of launches.
#include <algorithm>
#include <bit>
#include <map>

#include "core/error.hpp"
#include "core/schedule/row_colour.hpp"
#include "cuda/counters.hpp"
#include "cuda/gpu.hpp"
#include "cuda/resident_volume.hpp"

namespace voxseg::cuda {
namespace {

/// Keeps a sweep's thread numbers within 32 bits.
constexpr std::size_t kMaxRowsPerLaunch = std::size_t{1} << 26;

ClassTable table_of(ClassTerms terms) {
  ClassTable table{};
  table.count = static_cast<std::uint32_t>(terms.size());
  std::copy(terms.begin(), terms.end(), std::begin(table.terms));
  return table;
}

unsigned count_of(ClassTerms terms) {
  return static_cast<unsigned>(terms.size());
}

class GpuBackend final : public Backend {
 public:
  GpuBackend(Launcher& launcher, const Voxels& voxels)
      : launcher_(launcher), counters_(launcher), volume_(launcher, voxels) {}

  Moments nearest_moments(ClassTerms terms) override {
    return run_tiles(nearest_moments_kernel(volume_.sample_type()), terms);
  }
  Moments mixture_moments(ClassTerms terms) override {
    return run_tiles(mixture_moments_kernel(volume_.sample_type(), count_of(terms)), terms);
  }
  Moments label_moments(ClassTerms terms) override {
    return run_tiles(label_moments_kernel(volume_.sample_type()), terms);
  }
  void assign(ClassTerms terms) override { run_tiles(assign_kernel(volume_.sample_type()), terms); }
  std::uint64_t sweep(ClassTerms terms, const SweepRule& rule) override;
  void collect_labels() override { volume_.download_labels(); }

 private:
  /// What has been learnt about a kernel with some number of classes, on this volume.
  struct Plan {
    Planner planner;
    std::size_t resident_blocks;
  };

  Plan& plan_for(const void* entry, unsigned classes, std::size_t shared_bytes,
                 std::size_t units_per_block) {
    const std::pair key{entry, classes};
    if (!plans_.contains(key)) {
      plans_.emplace(key, Plan{launcher_.planner(launcher_.multiprocessors() * units_per_block),
                               launcher_.resident_blocks(entry, shared_bytes)});
    }
    return plans_.at(key);
  }

  Moments run_tiles(Kernel<TileArguments> kernel, ClassTerms terms);

  Launcher& launcher_;
  Counters counters_;
  ResidentVolume volume_;
  std::map<std::pair<const void*, unsigned>, Plan> plans_;
};

Moments GpuBackend::run_tiles(Kernel<TileArguments> kernel, ClassTerms terms) {
  const unsigned classes = count_of(terms);
  const std::size_t shared_bytes = moments_shared_bytes(classes);
  Plan& plan = plan_for(kernel.entry, classes, shared_bytes, kBlockWarps);
  TileArguments arguments{volume_.voxels(), 0, 0, counters_.on_device(), table_of(terms)};
  launcher_.run(
      kernel.name, plan.planner, volume_.tiles(), [&](Launcher::Queue& queue, Range tiles) {
        arguments.first_tile = tiles.begin;
        arguments.end_tile = tiles.end;
        queue.launch(kernel, std::min(divide_up(tiles.size(), kBlockWarps), plan.resident_blocks),
                     shared_bytes, arguments);
        if (tiles.end == volume_.tiles()) counters_.fetch(queue, classes);
      });
  return counters_.take(classes);
}

std::uint64_t GpuBackend::sweep(ClassTerms terms, const SweepRule& rule) {
  const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
  const Extent extent = volume_.extent();
  const std::size_t row_lanes =
      std::min<std::size_t>(std::bit_ceil(volume_.pitch() / kCellVoxels), kWarpLanes);
  const std::size_t rows_per_block = kBlockThreads / row_lanes;
  const auto kernel = sweep_kernel(volume_.sample_type(), count_of(terms));
  Plan& plan = plan_for(kernel.entry, count_of(terms), 0, rows_per_block);

  SweepArguments arguments{};
  arguments.voxels = volume_.voxels();
  arguments.pitch = narrow(volume_.pitch());
  arguments.height = narrow(extent.y);
  arguments.depth = narrow(extent.z);
  arguments.log2_row_lanes = static_cast<std::uint32_t>(std::countr_zero(row_lanes));
  arguments.rule = rule;
  arguments.counters = counters_.on_device();
  arguments.classes = table_of(terms);

  // The rows are numbered colour by colour, so a chunk may span colours: a launch for each.
  launcher_.run(kernel.name, plan.planner, extent.rows(), [&](Launcher::Queue& queue, Range chunk) {
    std::size_t colour_start = 0;
    for (int colour = 0; colour < kRowColours; ++colour) {
      const RowColour rows(extent, colour);
      const std::size_t end = std::min(chunk.end, colour_start + rows.count());
      for (std::size_t row = std::max(chunk.begin, colour_start); row < end;
           row += kMaxRowsPerLaunch) {
        arguments.first_y = narrow(rows.y(row - colour_start));
        arguments.first_z = narrow(rows.z(row - colour_start));
        arguments.rows_per_slice = narrow(rows.per_slice());
        arguments.rows = narrow(std::min(end - row, kMaxRowsPerLaunch));
        queue.launch(kernel,
                     std::min(divide_up(arguments.rows, rows_per_block), plan.resident_blocks), 0,
                     arguments);
      }
      colour_start += rows.count();
    }
    if (chunk.end == extent.rows()) counters_.fetch(queue, 0);
  });
  return static_cast<std::uint64_t>(counters_.take(0).cost);
}

class GpuDevice final : public Device {
 public:
  GpuDevice(int index, double max_launch_ms) : index_(index), launcher_(index, max_launch_ms) {}

  [[nodiscard]] std::string name() const override { return gpu_name(index_); }
  std::unique_ptr<Backend> load(const Voxels& voxels) override {
    launcher_.reset_record();
    return std::make_unique<GpuBackend>(launcher_, voxels);
  }
  [[nodiscard]] LaunchRecord launch_record() const override { return launcher_.record(); }

 private:
  int index_;
  Launcher launcher_;
};

/// Labels one voxel, whose answer is known.
void run_trial(Device& device) {
  const std::array<float, 1> sample{1};
  std::array<Label, 1> label{1};
  const std::array<ClassTerm, 2> terms{{{0, 1, 0}, {1, 1, 0}}};
  const auto backend = device.load({Extent{}, sample, label, {0, 1}});
  backend->assign(terms);
  backend->collect_labels();
  if (label[0] != 2) {
    throw Error(Fault::device, "", "the GPU gave a wrong answer to a trial kernel",
                "Check it with nvidia-smi, or use --device cpu");
  }
}

}  // namespace

std::unique_ptr<Device> open_gpu(int index, double max_launch_ms) {
  return concerning(gpu_name(index), [&] {
    auto device = std::make_unique<GpuDevice>(index, max_launch_ms);
    run_trial(*device);
    return device;
  });
}

}  // namespace voxseg::cuda
