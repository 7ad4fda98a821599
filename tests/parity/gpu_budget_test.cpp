// The jobs that are hardest to cut into short launches. They look at the GPU's clock, so only
// scripts/gpu-check runs them, on a GPU that has nothing else to do.
#include <fmt/format.h>

#include <future>

#include "core/ops/distance/distance.hpp"
#include "core/ops/hull/hull.hpp"
#include "core/ops/mask/mask.hpp"
#include "core/ops/parts/parts.hpp"
#include "core/ops/thickness/thickness.hpp"
#include "cuda/runtime/gpu.hpp"
#include "tests/parity/alignment.hpp"
#include "tests/parity/atlas_scans.hpp"
#include "tests/parity/regions.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/trial.hpp"

namespace voxseg::test {
namespace {

/// Only the last third of the slices stay inside.
Image starting_late(Image image) {
  std::fill_n(image.labels.begin(), image.labels.size() / 3 * 2, kOutside);
  return image;
}

void check_job(const std::string& name, const std::function<Usage(Device&)>& job) {
  for (const double budget_ms : {50.0, 2.0}) {
    const Usage usage = job(*cuda::open_gpu(0, {budget_ms}));
    fmt::print("{:>7.3f} ms of {:>2}; {:>6} launches, {:>7.1f} ms in all: {}\n", usage.longest_ms,
               budget_ms, usage.launches, usage.total_ms, name);
    CAPTURE(name);
    CHECK(usage.longest_ms <= budget_ms);
  }
}

void check_budgets(const std::string& name, Image& image, const FitOptions& options,
                   const Extras& extras = {}) {
  check_job(name, [&](Device& gpu) { return segment_on(gpu, image, options, extras).usage; });
}

MrfOptions two_sweeps(Optimizer optimizer) {
  return {.optimizer = optimizer, .max_sweeps = 2};
}

TEST_CASE("masks that start late keep the budget", "[.][budget]") {
  Image tall = starting_late(phantom_image({512, 512, 600}, 3, Storage::codes));
  check_budgets("512x512x600, a late mask, every correction", tall,
                {.denoise = true, .bias = true, .partial_volume = true},
                {.outputs = {Output::fractions, Output::posteriors}});
  Image deep = starting_late(phantom_channels({256, 256, 192}, 8, 20));
  check_budgets("256x256x192, a late mask, 20 channels, 64 classes, Gibbs", deep,
                {.classes = 64, .mrf = two_sweeps(Optimizer::gibbs)});
}

TEST_CASE("64 channels and 255 classes keep the budget", "[.][budget]") {
  Image wide = phantom_channels({96, 96, 32}, 8, 64);
  check_budgets("64 channels, 32 classes", wide,
                {.classes = 32, .mrf = two_sweeps(Optimizer::metropolis)});

  // Classes that overlap, so that each voxel has a share in all.
  auto [model, both] = make_draws(std::size_t{32} * 32 * 16, 255, 64, true);
  both.grid.extent = {32, 32, 16};
  for (const Optimizer optimizer : {Optimizer::metropolis, Optimizer::mean_field}) {
    check_budgets("64 channels, 255 classes", both, {.classes = 255, .mrf = two_sweeps(optimizer)},
                  {model});
  }
  check_budgets("64 channels, 255 classes, denoising, rims and maps", both,
                {.classes = 255,
                 .keep_model = true,
                 .mrf = two_sweeps(Optimizer::icm),
                 .denoise = true,
                 .rims = 3},
                {.start = model, .outputs = {Output::fractions, Output::posteriors}});

  for (const std::size_t channels : {1, 4, 16}) {
    Image many = phantom_channels({256, 256, 32 / std::min<std::size_t>(channels, 4)}, 8, channels);
    check_budgets(fmt::format("{} channels, 255 classes, maps", channels), many,
                  {.classes = 255, .mrf = two_sweeps(Optimizer::gibbs), .rims = 2},
                  {.outputs = {Output::posteriors}});
  }
  for (const bool is_full : {false, true}) {
    Draws table = make_draws(20'000, is_full ? 1000 : 40'000, 64, is_full);
    check_job("a large table in 64 channels",
              [&](Device& gpu) { return classify_on(gpu, table.image, table.model).usage; });
  }
}

TEST_CASE("very long rows, and very short ones, keep the budget", "[.][budget]") {
  for (const Extent extent :
       {Extent{kMaxAxisVoxels, 4, 3}, Extent{16384, 30, 20}, Extent{1, 2000, 1000}}) {
    Image image = phantom_image(extent, 5, Storage::codes);
    for (const Optimizer optimizer : {Optimizer::metropolis, Optimizer::mean_field}) {
      check_budgets(to_string(extent), image,
                    {.classes = 5, .mrf = two_sweeps(optimizer), .denoise = true, .rims = 2});
    }
  }
}

TEST_CASE("sweeps under priors keep the budget", "[.][budget]") {
  // Random priors among many classes scatter the loads most.
  const int classes = GENERATE(5, 100);
  const Extent extent{512, 256, static_cast<std::size_t>(400 / classes)};
  Trial trial({extent, classes, Storage::floats, 26, Optimizer::mean_field, 1, false, true});
  for (const Optimizer optimizer : {Optimizer::metropolis, Optimizer::mean_field}) {
    trial.rule.optimizer = optimizer;
    check_job(fmt::format("sweeps under the priors of {} classes", classes), [&](Device& gpu) {
      Loaded loaded(gpu, trial.voxels());
      for (int sweep = 0; sweep < 5; ++sweep) loaded.sweep(trial.terms, trial.rule);
      return loaded.queue->usage();
    });
  }
}

TEST_CASE("an atlas's recipe keeps the budget", "[.][budget][atlas]") {
  const bool is_head = GENERATE(true, false);
  SharedAtlas atlas(is_head ? nullptr : made_up_atlas(300));
  for (const ScanKind kind : {ScanKind{.spacing = 1}, ScanKind{.channels = 16}}) {
    check_job(fmt::format("{} at a spacing of {} in {} channels", is_head ? "a head" : "an organ",
                          kind.spacing, kind.channels),
              [&](Device& gpu) { return label_drawn_scan(gpu, atlas, kind).result.usage; });
  }
}

TEST_CASE("an alignment keeps the budget", "[.][budget]") {
  check_job("an alignment", [](Device& gpu) { return check_alignment(gpu).second; });
}

TEST_CASE("a groupwise registration keeps the budget", "[.][budget]") {
  check_job("a groupwise registration",
            [](Device& gpu) { return check_groupwise_registration(gpu).second; });
}

TEST_CASE("parts and morphology keep the budget", "[.][budget][regions]") {
  Image image = phantom_image({512, 512, 100}, 3, Storage::codes);
  const Extent extent = image.grid.extent;
  for (const auto& [name, pattern] : {std::pair("spirals", Pattern::spiral),
                                      {"combs", Pattern::comb},
                                      {"noise", Pattern::half}}) {
    const std::vector<Label> drawn = draw_pattern(extent, pattern);
    check_job(std::string("parts and morphology of ") + name, [&](Device& gpu) {
      const auto queue = gpu.open({extent, 12}, SIZE_MAX);
      const Scan scan = upload(*queue, image);
      const Region region = select(scan, queue->upload(extent, std::span(drawn)), 1, 1);
      for (const int neighbors : {6, 26})
        place_parts(region, {neighbors}, {region}, 1, zero_numbers(scan));
      closed(filled(region), 16);
      absorb(region, scan.labels);
      queue->wait();
      return queue->usage();
    });
  }
}

TEST_CASE("distances, thicknesses and hulls keep the budget", "[.][budget][distances]") {
  for (const Extent extent : {Extent{512, 512, 100}, Extent{65536, 8, 8}, Extent{8, 8, 65536}}) {
    Image image = phantom_image(extent, 3, Storage::codes);
    for (const Pattern pattern : {Pattern::sparse, Pattern::blobs}) {
      const std::vector<Label> drawn = draw_pattern(extent, pattern);
      check_job("distances, thicknesses and a hull in " + to_string(extent), [&](Device& gpu) {
        const auto queue = gpu.open({extent, 32}, SIZE_MAX);
        const Scan scan = upload(*queue, image);
        const Volume<Label> indices = queue->upload(extent, std::span(drawn));
        distances_to(ConvexHull(select(scan, indices, 1, 1)).voxels());
        local_thickness(scan, indices, std::array<Label, 2>{1, 2});
        queue->wait();
        return queue->usage();
      });
    }
  }
}

TEST_CASE("jobs that overlap keep the budget together", "[.][budget]") {
  std::vector<Image> images(6);
  for (Image& image : images) image = phantom_channels({256, 256, 64}, 8, 6);
  check_job("six jobs at once", [&](Device& gpu) {
    std::vector<std::future<Usage>> jobs;
    jobs.reserve(images.size());
    for (Image& image : images) {
      jobs.push_back(std::async(std::launch::async, [&] {
        // A thread that loses its core while it queues a chunk has the wait timed with the chunk.
        Usage usage;
        with_threads(1, [&] {
          usage =
              segment_on(gpu, image, {.classes = 16, .mrf = {.optimizer = Optimizer::gibbs}}).usage;
        });
        return usage;
      }));
    }
    Usage all;
    for (auto& job : jobs) {
      const Usage own = job.get();
      all = {all.launches + own.launches, std::max(all.longest_ms, own.longest_ms),
             all.total_ms + own.total_ms};
    }
    return all;
  });
}

}  // namespace
}  // namespace voxseg::test
