// k-means, EM and `classify` on a GPU, and all passes in chunks and in slabs.
#include "core/ops/passes/raw_moments.hpp"
#include "cuda/runtime/gpu.hpp"
#include "tests/parity/gpu_budgets.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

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

}  // namespace
}  // namespace voxseg::test
