// The tests that need a GPU. Those tagged [small] are quick enough for memcheck. scripts/gpu-check
// gives racecheck those of them that have a further tag for work in shared memory.
#include "cuda/runtime/gpu.hpp"

#include <cstdio>
#include <future>
#include <random>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/device/device.hpp"
#include "core/ops/passes/raw_moments.hpp"
#include "tests/parity/alignment.hpp"
#include "tests/parity/atlas_scans.hpp"
#include "tests/parity/distances.hpp"
#include "tests/parity/operations.hpp"
#include "tests/parity/parity.hpp"
#include "tests/parity/regions.hpp"
#include "tests/parity/resampling.hpp"
#include "tests/parity/sheets.hpp"
#include "tests/parity/warps.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/catch_main.hpp"

namespace voxseg::test {
namespace {

constexpr double kUsualBudgetMs = 50;
/// No chunk can keep this, so every chunk is the smallest that the planner makes.
constexpr double kImpossibleBudgetMs = 1e-4;

TEST_CASE("the GPU's passes agree with the reference") {
  const auto gpu = cuda::open_gpu(0);
  for (const TrialKind& kind : awkward_trials()) check_against_reference(*gpu, kind);
}

TEST_CASE("the GPU's passes give the CPU's bits", "[small][passes]") {
  const auto gpu = cuda::open_gpu(0);
  const auto cpu = open_cpu();
  for (const TrialKind& kind : awkward_trials()) check_same_passes(*gpu, *cpu, kind);
}

TEST_CASE("the GPU finds the most likely class of a table, whole or in parts", "[small][table]") {
  check_classify(*cuda::open_gpu(0));
  check_classify(*cuda::open_gpu(0, {kImpossibleBudgetMs, 280'000}));
}

TEST_CASE("a shortlist changes no label, however close the classes or far out the voxels") {
  const std::size_t channels = GENERATE(8, 19, 64);
  // Crowded means leave many classes within the bounds' error; spread ones leave few; and the last
  // are beyond what can be bounded.
  const double spread = GENERATE(0.02, 1.0, 30.0, 1e10);
  const double offset = GENERATE(0.0, 1e5);
  CAPTURE(channels, spread, offset);
  auto [model, image] = make_draws(9000, 5000, channels, false);
  for (Gaussian& gaussian : model.classes) {
    for (double& mean : gaussian.mean) mean = offset + spread * mean;
  }
  auto& samples = std::get<Buffer<float>>(image.samples);
  for (float& sample : samples)
    sample = static_cast<float>(offset + std::max(spread, 1.0) * sample);
  for (std::size_t i = 0; i < samples.size(); i += 9001)
    samples[i] = std::array{1e9F, -1e18F, 3e38F}[i % 3];
  const std::string expected = classify_on(*open_cpu(), image, model).labels_digest;
  CHECK(classify_on(*cuda::open_gpu(0), image, model).labels_digest == expected);
  const std::size_t tight = (channels + 7) * 2 * 5100 * 20;
  CHECK(classify_on(*cuda::open_gpu(0, {0.2, tight}), image, model).labels_digest == expected);
}

TEST_CASE("the length of a sweep's strips does not change the bits", "[small]") {
  const auto cpu = open_cpu();
  for (const std::size_t period : {4, 16}) {
    for (const std::size_t memory : {SIZE_MAX, std::size_t{400'000}, std::size_t{200'000}}) {
      const auto gpu = cuda::open_gpu(0, {kImpossibleBudgetMs, memory, {}, period});
      for (const Extent extent : {Extent{300, 33, 9}, Extent{20, 48, 50}, Extent{530, 18, 7}}) {
        check_same_passes(*gpu, *cpu, {extent, 3, Storage::codes});
        check_same_passes(*gpu, *cpu, {extent, 3, Storage::codes, 26, Optimizer::mean_field});
        check_same_passes(*gpu, *cpu,
                          {extent, 5, Storage::floats, 26, Optimizer::metropolis, 1, false, true});
      }
    }
  }
}

TEST_CASE("close decisions, whole tiles and narrow classes give the CPU's bits") {
  // Under the lesser unit, a good likelihood makes up for being ruled out.
  const float prior_unit = GENERATE(0.0F, 1e-5F, 0.06F);
  // Among so many voxels, thousands are too close for the quick way to call.
  Image image = phantom_image({512, 512, prior_unit == 0 ? 40U : 6U}, 3,
                              GENERATE(Storage::codes, Storage::floats));
  using Kind = std::pair<std::size_t, double>;
  const Kind kind = GENERATE(Kind{2, 25}, Kind{3, 25}, Kind{4, 25}, Kind{6, 5}, Kind{3, 1},
                             Kind{3, 1e-3}, Kind{3, 1e-5});
  const auto [classes, narrow_sd] = kind;
  Model model{false,
              {{1, 0.2, {1100}, {narrow_sd * narrow_sd}},
               {2, 0.3, {1200}, {900}},
               {3, 0.5, {1230}, {narrow_sd < 1 ? 900 : 100.0}},
               {4, 0.1, {1300}, {400}},
               {5, 0.1, {1000}, {2500}},
               {6, 0.1, {1150}, {50}}}};
  model.classes.resize(classes);
  const ClassTerms terms(model, image.calibrations, Weights::included);
  std::vector<PriorCode> priors(prior_unit == 0 ? 0 : classes * image.labels.size());
  std::ranges::generate(priors, [random = std::minstd_rand()]() mutable {
    return static_cast<PriorCode>(std::min<std::size_t>(random() % 400, kRuledOut));
  });
  CAPTURE(classes, prior_unit);
  const auto run = [&](const std::unique_ptr<Device>& device) {
    std::ranges::fill(image.labels, 2);
    // A volume that is all inside has a kernel of its own.
    if (kind.second < 25) image.labels[0] = kOutside;
    Loaded loaded(*device, {image, {{990, 1410}}, {}, priors, prior_unit});
    std::vector<SweepResult> sweeps;
    for (const double temperature : {30.0, 1.0, 1.0, 0.1, 0.0}) {
      for (const Optimizer optimizer :
           {Optimizer::metropolis, Optimizer::mmd, Optimizer::gibbs, Optimizer::icm}) {
        sweeps.push_back(loaded.sweep(
            terms,
            first_sweep_rule(image.grid,
                             {.optimizer = optimizer, .t0 = temperature, .seed = sweeps.size()})));
      }
    }
    return std::tuple(sweeps, loaded.passes.mixture_moments(terms),
                      loaded.passes.label_moments(terms));
  };
  CHECK((run(cuda::open_gpu(0)) == run(open_cpu())));
}

TEST_CASE("sweeps of a volume that is all inside give the CPU's bits", "[small][sweeps]") {
  const Extent extent = GENERATE(Extent{16, 9, 7}, Extent{80, 21, 6}, Extent{512, 12, 5});
  Trial trial({extent, GENERATE(2, 3), GENERATE(Storage::codes, Storage::floats),
               GENERATE(6, 18, 26), Optimizer::metropolis, 1, false, GENERATE(false, true)});
  const std::vector<Label> start(trial.image.labels.begin(), trial.image.labels.end());
  const auto run = [&](const std::unique_ptr<Device>& device) {
    std::ranges::replace_copy(start, trial.image.labels.begin(), kOutside, Label{2});
    Loaded loaded(*device, trial.voxels());
    const std::array sweeps{loaded.sweep(trial.terms, trial.rule),
                            loaded.sweep(trial.terms, trial.rule)};
    loaded.collect();
    return std::pair(sweeps, std::vector(trial.image.labels.begin(), trial.image.labels.end()));
  };
  const auto expected = run(open_cpu());
  CHECK(expected.first[0].changed > 0);
  CHECK((run(cuda::open_gpu(0)) == expected));
  CHECK((run(cuda::open_gpu(0, {kUsualBudgetMs, 120'000})) == expected));
}

TEST_CASE("EM over many channels gives the CPU's bits, however many voxels share a class") {
  const auto [channels, is_full] = GENERATE(std::pair(6U, true), std::pair(7U, false),
                                            std::pair(16U, true), std::pair(16U, false));
  auto [model, image] =
      make_draws(70'001, GENERATE(2U, 32U, 100U), channels, is_full, GENERATE(0.0, 30.0));
  const ClassTerms terms(model, image.calibrations, Weights::included);
  const Voxels all{image, std::vector(channels, kAllSamples)};
  CHECK(Loaded(*cuda::open_gpu(0), all).passes.mixture_moments(terms) ==
        Loaded(*open_cpu(), all).passes.mixture_moments(terms));
}

TEST_CASE("EM leaves out a lone outlier on either side, wherever the window lies") {
  const float low = GENERATE(-300.0F, -200.0F, -100.0F, -0.0F, 0.0F, 100.0F);
  CAPTURE(low);
  Image image = phantom_image({512, 64, 1}, 2, Storage::floats);
  auto& samples = std::get<Buffer<float>>(image.samples);
  const std::array strays{low - 1, low + 201, low,  low + 200, 0.0F,
                          -0.0F,   NAN,       -NAN, INFINITY,  -INFINITY};
  for (std::size_t i = 0; i < samples.size(); ++i)
    samples[i] =
        i % 1031 == 0 ? strays[i / 1031 % strays.size()] : low + static_cast<float>(i % 200);
  const ClassTerms terms({false, {{1, 0.5, {low + 50}, {900}}, {2, 0.5, {low + 150}, {900}}}},
                         image.calibrations, Weights::included);
  const Voxels voxels{image, {{low, low + 200}}};
  CHECK(Loaded(*cuda::open_gpu(0), voxels).passes.mixture_moments(terms) ==
        Loaded(*open_cpu(), voxels).passes.mixture_moments(terms));
}

TEST_CASE("k-means over many channels gives the CPU's bits, however close or far out the centres") {
  const std::size_t channels = GENERATE(5, 16);
  // The first class's neighbours lie this close to it, and the last is its copy.
  const double gap = GENERATE(1e-6, 1e-3, 1.0);
  const float metric = GENERATE(1e-25F, 1.0F, 1e19F, 3e38F);
  CAPTURE(channels, gap, metric);
  auto [model, image] = make_draws(20'000, 33, channels, false, GENERATE(0.0, 1e4));
  for (std::size_t k = 1; k < 6; ++k) {
    for (std::size_t i = 0; i < channels; ++i)
      model.classes[k].mean[i] = model.classes[0].mean[i] + (i % 6 == k ? gap : 0);
  }
  model.classes.back().mean = model.classes.front().mean;
  ClassTerms terms(model, image.calibrations, Weights::left_out);
  std::ranges::fill(terms.metric(), metric);
  const Voxels voxels{image, std::vector(channels, kAllSamples)};
  CHECK(Loaded(*cuda::open_gpu(0), voxels).passes.nearest_moments(terms) ==
        Loaded(*open_cpu(), voxels).passes.nearest_moments(terms));
}

TEST_CASE("k-means over many channels keeps sums beyond 32 bits, and takes 255 classes") {
  const auto [voxels, classes] = GENERATE(std::pair(8'000'000U, 2U), std::pair(50'000U, 255U));
  auto [model, image] = make_draws(voxels, classes, 5, false);
  ClassTerms terms(model, image.calibrations, Weights::left_out);
  std::ranges::fill(terms.metric(), 1.0F);
  const Voxels all{image, std::vector(5, kAllSamples)};
  CHECK(Loaded(*cuda::open_gpu(0), all).passes.nearest_moments(terms) ==
        Loaded(*open_cpu(), all).passes.nearest_moments(terms));
}

TEST_CASE("EM's raw sums are the CPU's, whole, in chunks or in slabs", "[raw]") {
  const bool is_full = GENERATE(false, true);
  const auto cpu = open_cpu();
  for (const double sd : {1.0, 0.15, 0.002})
    CHECK(check_narrow_class(*cuda::open_gpu(0), sd, is_full) ==
          check_narrow_class(*cpu, sd, is_full));
  // No GPU has the shared memory for the most full classes, so they take the general kernel.
  for (const int classes : {32, 255}) {
    Trial trial({{530, 67, classes == 32 ? 19U : 2U},
                 classes,
                 Storage::floats,
                 26,
                 Optimizer::icm,
                 16,
                 is_full});
    const auto sums_on = [&](const std::unique_ptr<Device>& device) {
      return Loaded(*device, trial.voxels()).passes.mixture_moments(trial.terms);
    };
    const Moments expected = sums_on(cpu);
    CHECK(sums_on(cuda::open_gpu(0)) == expected);
    CHECK(sums_on(cuda::open_gpu(0, {kImpossibleBudgetMs, 3'000'000})) == expected);
  }
}

TEST_CASE("so they are where most classes are far from most voxels", "[raw]") {
  const int classes = GENERATE(32, 70, 130);
  const bool has_priors = GENERATE(false, true);
  const std::size_t channels = GENERATE(7, 16);
  const Extent extent{GENERATE(200U, 512U), 31, 3};
  Image image = phantom_channels(extent, classes, channels);
  std::fill_n(&image.labels[1000], 3000, kOutside);
  std::vector<PriorCode> priors;
  for (std::size_t i = 0; has_priors && i < classes * extent.voxels(); ++i)
    priors.push_back(static_cast<PriorCode>(i % 4099 / 16));
  const Voxels all{image, std::vector(channels, Window{-200, 15000}), {}, priors, 1};
  for (const bool is_full : {false, true}) {
    CAPTURE(classes, has_priors, channels, extent.x, is_full);
    Model model = make_draws(1, classes, channels, is_full).model;
    for (Gaussian& gaussian : model.classes) {
      for (double& mean : gaussian.mean) mean += 100.0 * (1 + gaussian.label * 9 % classes);
      for (double& covariance : gaussian.covariance) covariance *= 1e4;
    }
    const ClassTerms terms(model, image.calibrations, Weights::included);
    REQUIRE(raw_sums_for(PassKind::mixture_moments, terms, all.windows.data()));
    CHECK(Loaded(*cuda::open_gpu(0), all).passes.mixture_moments(terms) ==
          Loaded(*open_cpu(), all).passes.mixture_moments(terms));
  }
}

TEST_CASE("chunk sizes do not change the bits") {
  const auto gpu = cuda::open_gpu(0, {GENERATE(kImpossibleBudgetMs, kUsualBudgetMs)});
  const auto cpu = open_cpu();
  for (const Extent extent :
       {Extent{530, 67, 59}, Extent{5, 701, 403}, Extent{70001, 5, 3}, Extent{9001, 7, 5}}) {
    check_same_passes(*gpu, *cpu, {extent, 3, Storage::floats});
    check_same_passes(*gpu, *cpu, {extent, 11, Storage::codes});
    check_same_passes(*gpu, *cpu, {extent, 5, Storage::codes, 26, Optimizer::icm});
    check_same_passes(*gpu, *cpu, {extent, 3, Storage::floats, 26, Optimizer::mean_field});
    check_same_passes(*gpu, *cpu, {extent, 4, Storage::floats, 18, Optimizer::mean_field, 2, true});
    check_same_passes(*gpu, *cpu, {extent, 6, Storage::floats, 6, Optimizer::mmd, 9, true});
  }
}

TEST_CASE("slabs do not change the bits", "[small]") {
  const auto cpu = open_cpu();
  for (const Optimizer optimizer : kAllOptimizers) {
    // Several slices, one slice, and parts of a slice.
    for (const std::size_t memory : {100'000, 55'000, 30'000}) {
      const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = memory});
      CHECK(check_same_passes(*gpu, *cpu, {{70, 23, 21}, 3, Storage::codes, 26, optimizer}).slabs >
            1);
      check_same_passes(*gpu, *cpu, {{33, 150, 1}, 5, Storage::floats, 26, optimizer, 3, true});
      check_same_passes(*gpu, *cpu,
                        {{70, 23, 21}, 3, Storage::floats, 26, optimizer, 1, false, true});
    }
  }
}

TEST_CASE("the GPU's other operations give the CPU's bits", "[small][operations]") {
  const auto gpu = cuda::open_gpu(0);
  for (const TrialKind& kind : operation_trials())
    CHECK(check_same_operations(*gpu, *open_cpu(), kind).slabs <= 1);
}

TEST_CASE("so they do in chunks or in slabs", "[small]") {
  // The limits give slabs of several slices, and parts of a slice.
  const auto [budget_ms, memory] = GENERATE(std::pair(kImpossibleBudgetMs, SIZE_MAX),
                                            std::pair(kUsualBudgetMs, std::size_t{400'000}),
                                            std::pair(kImpossibleBudgetMs, std::size_t{160'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  std::size_t slabs = 0;
  for (const TrialKind& kind : operation_trials()) {
    if (memory == SIZE_MAX || (kind.classes < 50 && kind.channels < 50))
      slabs = std::max(slabs, check_same_operations(*gpu, *open_cpu(), kind).slabs);
  }
  CHECK((slabs > 1) == (memory != SIZE_MAX));
}

TEST_CASE("regions, parts and filters are what plain loops give, whole, in chunks or in slabs",
          "[small][regions]") {
  const auto [budget_ms, memory] =
      GENERATE(std::pair(kUsualBudgetMs, SIZE_MAX), std::pair(kImpossibleBudgetMs, SIZE_MAX),
               std::pair(kUsualBudgetMs, std::size_t{100'000}),
               std::pair(kUsualBudgetMs, std::size_t{24'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  Usage usage;
  for (const Extent extent : region_extents()) usage = check_regions(*gpu, extent);
  CHECK((usage.slabs > 1) == (memory != SIZE_MAX));
}

TEST_CASE("so they are where many threads race", "[regions]") {
  check_regions(*cuda::open_gpu(0, {kImpossibleBudgetMs}), {260, 130, 40});
}

TEST_CASE("distances, thicknesses and hulls are the CPU's, whole, in chunks or in slabs",
          "[distances]") {
  // The limits give slabs of several slices, and parts of a slice.
  const auto [budget_ms, memory] =
      GENERATE(std::pair(kUsualBudgetMs, SIZE_MAX), std::pair(kImpossibleBudgetMs, SIZE_MAX),
               std::pair(kUsualBudgetMs, std::size_t{400'000}),
               std::pair(kUsualBudgetMs, std::size_t{130'000}));
  const auto gpu = cuda::open_gpu(0, {budget_ms, memory});
  for (const Extent extent : distance_extents())
    CHECK((check_distances(*gpu, extent) == check_distances(*open_cpu(), extent)));
  check_hulls(*gpu);
}

TEST_CASE("so they are in a volume that memcheck has time for", "[small][distances]") {
  const Extent extent{5, 300, 4};
  const auto gpu = cuda::open_gpu(0);
  CHECK((check_distances(*gpu, extent) == check_distances(*open_cpu(), extent)));
  check_hulls(*gpu);
}

TEST_CASE("a sheet's thickness is the CPU's, whole, in chunks or in slabs", "[sheets]") {
  const std::vector<float> expected = check_sheets(*open_cpu());
  CHECK((check_sheets(*cuda::open_gpu(0)) == expected));
  CHECK((check_sheets(*cuda::open_gpu(0, {kImpossibleBudgetMs})) == expected));
  CHECK((check_sheets(*cuda::open_gpu(0, {kUsualBudgetMs, 700'000})) == expected));
}

TEST_CASE("resampling gives the CPU's bits, whole, in chunks or in slabs", "[small]") {
  const bool has_field = GENERATE(false, true);
  const std::vector<std::uint32_t> expected = check_resampling(*open_cpu(), has_field);
  CHECK((check_resampling(*cuda::open_gpu(0), has_field) == expected));
  CHECK((check_resampling(*cuda::open_gpu(0, {kImpossibleBudgetMs, 400'000}), has_field) ==
         expected));
}

TEST_CASE("warps and votes give the CPU's bits, whole, in chunks or in slabs", "[small][warps]") {
  const auto check = GENERATE(&check_features, &check_modulation, &check_label_fusion);
  const std::vector<std::uint32_t> expected = check(*open_cpu(), false);
  CHECK((check(*cuda::open_gpu(0), false) == expected));
  CHECK((check(*cuda::open_gpu(0, {kImpossibleBudgetMs}), true) == expected));
}

TEST_CASE("unfolding and inverting give the CPU's bits", "[small][warps]") {
  CHECK((check_unfolding(*cuda::open_gpu(0, {kImpossibleBudgetMs}), 1) ==
         check_unfolding(*open_cpu(), 1)));
}

TEST_CASE("an alignment gives the CPU's bits, whole or in chunks", "[small]") {
  const std::vector<double> expected = check_alignment(*open_cpu()).first;
  CHECK(check_alignment(*cuda::open_gpu(0)).first == expected);
  CHECK(check_alignment(*cuda::open_gpu(0, {kImpossibleBudgetMs, 16 << 20})).first == expected);
}

TEST_CASE("a groupwise registration gives the CPU's bits, whole or in chunks", "[small]") {
  const std::vector<float> expected = check_groupwise_registration(*open_cpu()).first;
  CHECK((check_groupwise_registration(*cuda::open_gpu(0)).first == expected));
  CHECK((check_groupwise_registration(*cuda::open_gpu(0, {kImpossibleBudgetMs, 32 << 20})).first ==
         expected));
}

TEST_CASE("a subject crosses the bus once") {
  Image image = phantom_image({256, 256, 200}, 3, Storage::codes);
  const FitOptions options{
      .mrf = {.optimizer = Optimizer::icm}, .denoise = true, .bias = true, .partial_volume = true};
  const Usage usage =
      segment_on(*cuda::open_gpu(0), image, options, {.outputs = {Output::uncertainty}}).usage;
  const auto voxels = static_cast<double>(image.labels.size());
  CHECK_THAT(static_cast<double>(usage.bytes_to_device) / voxels, WithinAbs(2.1, 0.1));
  CHECK_THAT(static_cast<double>(usage.bytes_from_device) / voxels, WithinAbs(5.15, 0.15));
}

TEST_CASE("corrections, priors and maps are the same on the GPU and the CPU") {
  const std::size_t channels = GENERATE(1, 2, 5);
  const bool has_priors = GENERATE(false, true);
  Image image = phantom_channels({91, 70, 45}, 3, channels);
  std::vector<PriorCode> priors;
  for (std::size_t i = 0; has_priors && i < 3 * image.labels.size(); ++i)
    priors.push_back(static_cast<PriorCode>(i % 4099 / 100));
  for (const Optimizer optimizer : kAllOptimizers) {
    CAPTURE(channels, has_priors, optimizer);
    const auto run = [&](const std::unique_ptr<Device>& device) {
      return segment_on(*device, image, every_correction(optimizer),
                        {.priors = priors, .outputs = every_map()});
    };
    const Segmentation expected = run(open_cpu());
    check_same_results(expected, run(cuda::open_gpu(0)));
    check_same_results(expected, run(cuda::open_gpu(0, {0.2, 2'000'000})));
  }
}

TEST_CASE("a small budget cuts a pass into more launches") {
  Trial trial({{512, 128, 64}, 3, Storage::codes});
  const auto launches_within = [&](double budget_ms) {
    const auto gpu = cuda::open_gpu(0, {budget_ms});
    Loaded loaded(*gpu, trial.voxels());
    for (int sweep = 0; sweep < 5; ++sweep) loaded.sweep(trial.terms, trial.rule);
    CHECK(loaded.queue->usage().longest_ms > 0);
    return loaded.queue->usage().launches;
  };
  CHECK(launches_within(kImpossibleBudgetMs) > launches_within(1e6));
}

TEST_CASE("whole segmentations are the same on the GPU and the CPU") {
  const Extent extent =
      GENERATE(Extent{512, 512, 76}, Extent{511, 513, 77}, Extent{600, 500, 1}, Extent{1, 1, 50});
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  CAPTURE(to_string(extent), storage);
  Image image = phantom_image(extent, 3, storage);
  const std::string digest = segment_on(*open_cpu(), image).labels_digest;
  for (const double budget_ms : {kUsualBudgetMs, 0.2}) {
    std::fill(image.labels.begin(), image.labels.end(), 1);
    const Segmentation result = segment_on(*cuda::open_gpu(0, {budget_ms}), image);
    CHECK(result.labels_digest == digest);
    CHECK(result.usage.launches > 0);
  }
}

TEST_CASE("so they are for every optimiser, neighbourhood and number of channels") {
  const std::size_t channels = GENERATE(1, 3, 16, 64);
  Image image = phantom_channels({61, 50, channels > 3 ? 12U : 40U}, 4, channels);
  const auto gpu = cuda::open_gpu(0);
  std::size_t turn = 0;
  for (const Optimizer optimizer : kAllOptimizers) {
    for (const int neighbors : {6, 18, 26}) {
      const auto covariance = static_cast<Covariance>(turn++ % 4 % 3);
      CAPTURE(channels, optimizer, neighbors, covariance);
      const FitOptions options{.classes = 4,
                               .covariance = covariance,
                               .mrf = {.optimizer = optimizer, .neighbors = neighbors}};
      const Segmentation expected = segment_on(*open_cpu(), image, options);
      const Segmentation result = segment_on(*gpu, image, options);
      CHECK(result.labels_digest == expected.labels_digest);
      CHECK(result.model == expected.model);
      CHECK(result.sweeps.back().energy == expected.sweeps.back().energy);
    }
  }
}

TEST_CASE("an atlas gives the CPU's classes and structures, whole and in slabs", "[small][atlas]") {
  const bool is_head = GENERATE(true, false);
  SharedAtlas atlas(is_head ? nullptr : made_up_atlas(300));
  for (const ScanKind kind :
       {ScanKind{}, ScanKind{.channels = 2, .is_stripped = true}, ScanKind{.has_masks = true}}) {
    CAPTURE(is_head, kind.channels, kind.is_stripped, kind.has_masks);
    const LabelledScan expected = label_drawn_scan(*open_cpu(), atlas, kind);
    check_same_scans(expected, label_drawn_scan(*cuda::open_gpu(0), atlas, kind));
    const std::size_t tight = expected.demand.table_bytes + (std::size_t{2} << 20);
    const LabelledScan in_slabs = label_drawn_scan(*cuda::open_gpu(0, {0.2, tight}), atlas, kind);
    check_same_scans(expected, in_slabs);
    CHECK(in_slabs.result.usage.bytes_from_device > 50 * expected.demand.extent.voxels());
  }
}

TEST_CASE("a head's parcels and warps are the CPU's, within the memory that they ask for",
          "[warps]") {
  SharedAtlas atlas;
  const ScanKind kind{.is_registered = true};
  const LabelledScan expected = label_drawn_scan(*open_cpu(), atlas, kind);
  const std::size_t tight = expected.demand.table_bytes + (std::size_t{2} << 20);
  for (const std::size_t limit : {SIZE_MAX, tight})
    check_same_scans(expected, label_drawn_scan(*cuda::open_gpu(0, {2, limit}), atlas, kind));
}

TEST_CASE("jobs on several threads share a GPU, and each has its own labels and record") {
  const std::size_t memory = GENERATE(std::size_t{1'000'000}, SIZE_MAX);
  const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = memory});
  const auto run = [](Device* device, std::size_t slices) {
    Image image = phantom_image({96, 80, slices}, 3, Storage::codes);
    return segment_on(*device, image, {.denoise = slices % 2 == 0});
  };
  std::map<std::size_t, std::future<Segmentation>> running;
  for (const std::size_t slices : {3, 4, 5, 6, 60, 61, 90, 91})
    running[slices] = std::async(std::launch::async, run, gpu.get(), slices);
  for (auto& [slices, job] : running) {
    const Segmentation result = job.get();
    CHECK(result.labels_digest == run(open_cpu().get(), slices).labels_digest);
    CHECK((result.usage.slabs > 1) == (slices >= 60 && memory != SIZE_MAX));
  }
}

TEST_CASE("voxels beyond 2^32 are reached", "[.][huge]") {
  const Extent extent{2048, 2048, 1030};
  Image image{Grid{extent},
              Buffer<std::uint16_t>(extent.voxels()),
              {{.is_whole = true}},
              Buffer<Label>(extent.voxels())};
  auto& codes = std::get<Buffer<std::uint16_t>>(image.samples);
  for_pieces(codes.size(), kVoxelsPerPiece, [&](Range piece) {
    for (std::size_t i = piece.begin; i < piece.end; ++i) {
      codes[i] = static_cast<std::uint16_t>(i / 1500000000 * 100 + (i * 0x9E3779B97F4A7C15 >> 57));
      image.labels[i] = 1;
    }
  });
  const FitOptions options{.mrf = {.beta = 0.2, .max_sweeps = 2}};
  const std::string digest = segment_on(*cuda::open_gpu(0), image, options).labels_digest;
  CHECK(image.labels[extent.voxels() - 1] == 3);
  CHECK(segment_on(*open_cpu(), image, options).labels_digest == digest);
  CHECK(segment_on(*cuda::open_gpu(0, {.max_memory_bytes = std::size_t{10} << 30}), image, options)
            .labels_digest == digest);
}

TEST_CASE("a GPU that does not exist is a device error, and leaves the others usable") {
  CHECK_THROWS_AS(cuda::open_gpu(999), Error);
  CHECK(cuda::open_gpu(0)->name() == "cuda:0");
}

}  // namespace
}  // namespace voxseg::test

int main(int argc, char** argv) {
  const voxseg::cuda::GpuSurvey survey = voxseg::cuda::survey_gpus();
  if (survey.gpus.empty()) {
    std::printf("skipped: %s\n", survey.absence.c_str());
    return 77;
  }
  return voxseg::test::run_tests(argc, argv);
}
