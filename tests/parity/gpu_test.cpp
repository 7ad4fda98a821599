// The tests that need a GPU. Those tagged [small] are quick enough for compute-sanitizer.
#include "cuda/gpu.hpp"

#include <cstdio>
#include <future>

#include "core/base/error.hpp"
#include "core/base/parallel.hpp"
#include "core/cpu/cpu_device.hpp"
#include "tests/parity/parity.hpp"
#include "tests/parity/stencils.hpp"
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

TEST_CASE("the GPU's passes give the CPU's bits", "[small]") {
  const auto gpu = cuda::open_gpu(0);
  const auto cpu = cpu::open_cpu();
  for (const TrialKind& kind : awkward_trials()) check_same_passes(*gpu, *cpu, kind);
}

TEST_CASE("the GPU finds the most likely class of a table, whole or in parts", "[small]") {
  check_classify(*cuda::open_gpu(0));
  check_classify(*cuda::open_gpu(0, {kImpossibleBudgetMs, 160'000}));
}

TEST_CASE("a shortlist changes no label, however close the classes or far out the voxels") {
  const std::size_t channels = GENERATE(8, 19, 64);
  // Crowded means leave many classes within the bounds' error; spread ones leave few.
  const double spread = GENERATE(0.02, 1.0, 30.0);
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
  const std::string expected = classify(image, model, *cpu::open_cpu()).labels_digest;
  CHECK(classify(image, model, *cuda::open_gpu(0)).labels_digest == expected);
  const std::size_t tight = (channels + 7) * 2 * 5100 * 20;
  CHECK(classify(image, model, *cuda::open_gpu(0, {0.2, tight})).labels_digest == expected);
}

TEST_CASE("the length of a sweep's strips does not change the bits", "[small]") {
  const auto cpu = cpu::open_cpu();
  for (const std::size_t period : {4, 16}) {
    for (const std::size_t memory : {SIZE_MAX, std::size_t{400'000}, std::size_t{200'000}}) {
      const auto gpu = cuda::open_gpu(0, {kImpossibleBudgetMs, memory, {}, period});
      for (const Extent extent : {Extent{300, 33, 9}, Extent{20, 48, 50}, Extent{530, 18, 7}}) {
        check_same_passes(*gpu, *cpu, {extent, 3, Storage::codes});
        check_same_passes(*gpu, *cpu, {extent, 3, Storage::codes, 26, Optimizer::mean_field});
      }
    }
  }
}

TEST_CASE("close decisions, whole tiles and narrow classes give the CPU's bits") {
  // Among so many voxels, thousands are too close for the quick way to call.
  Image image = phantom_image({512, 512, 40}, 3, GENERATE(Storage::codes, Storage::floats));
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
  const auto run = [&](const std::unique_ptr<Device>& device) {
    std::ranges::fill(image.labels, 2);
    const auto backend = device->load(voxels_of(image, {{990, 1410}}));
    std::vector<SweepResult> sweeps;
    for (const double temperature : {30.0, 1.0, 1.0, 0.1, 0.0}) {
      for (const Optimizer optimizer : {Optimizer::metropolis, Optimizer::mmd}) {
        sweeps.push_back(backend->sweep(
            terms,
            first_sweep_rule(image.grid,
                             {.optimizer = optimizer, .t0 = temperature, .seed = sweeps.size()})));
      }
    }
    return std::tuple(sweeps, backend->mixture_moments(terms), backend->label_moments(terms));
  };
  CHECK((run(cuda::open_gpu(0)) == run(cpu::open_cpu())));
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
  const Voxels voxels = voxels_of(image, {{low, low + 200}});
  CHECK(cuda::open_gpu(0)->load(voxels)->mixture_moments(terms) ==
        cpu::open_cpu()->load(voxels)->mixture_moments(terms));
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
  const Voxels voxels = voxels_of(image, std::vector(channels, Window{-1e30F, 1e30F}));
  CHECK(cuda::open_gpu(0)->load(voxels)->nearest_moments(terms) ==
        cpu::open_cpu()->load(voxels)->nearest_moments(terms));
}

TEST_CASE("k-means over many channels keeps sums beyond 32 bits, and takes 255 classes") {
  const auto [voxels, classes] = GENERATE(std::pair(8'000'000U, 2U), std::pair(50'000U, 255U));
  auto [model, image] = make_draws(voxels, classes, 5, false);
  ClassTerms terms(model, image.calibrations, Weights::left_out);
  std::ranges::fill(terms.metric(), 1.0F);
  const Voxels all = voxels_of(image, std::vector(5, Window{-1e30F, 1e30F}));
  CHECK(cuda::open_gpu(0)->load(all)->nearest_moments(terms) ==
        cpu::open_cpu()->load(all)->nearest_moments(terms));
}

TEST_CASE("chunk sizes do not change the bits") {
  const auto gpu = cuda::open_gpu(0, {GENERATE(kImpossibleBudgetMs, kUsualBudgetMs)});
  const auto cpu = cpu::open_cpu();
  for (const Extent extent : {Extent{530, 67, 59}, Extent{5, 701, 403}, Extent{70001, 5, 3}}) {
    check_same_passes(*gpu, *cpu, {extent, 3, Storage::floats});
    check_same_passes(*gpu, *cpu, {extent, 11, Storage::codes});
    check_same_passes(*gpu, *cpu, {extent, 4, Storage::floats, 18, Optimizer::mean_field, 2, true});
    check_same_passes(*gpu, *cpu, {extent, 6, Storage::floats, 6, Optimizer::mmd, 9, true});
  }
}

TEST_CASE("slabs do not change the bits", "[small]") {
  const auto cpu = cpu::open_cpu();
  for (const Optimizer optimizer : kAllOptimizers) {
    // Several slices, one slice, and parts of a slice.
    for (const std::size_t memory : {100'000, 55'000, 30'000}) {
      const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = memory});
      check_same_passes(*gpu, *cpu, {{70, 23, 21}, 3, Storage::codes, 26, optimizer});
      CHECK(gpu->launch_record().slabs > 1);
      check_same_passes(*gpu, *cpu, {{33, 150, 1}, 5, Storage::floats, 26, optimizer, 3, true});
      check_same_passes(*gpu, *cpu,
                        {{70, 23, 21}, 3, Storage::floats, 26, optimizer, 1, false, true});
    }
  }
}

TEST_CASE("the GPU's stencils are their definitions, whole, in chunks or in slabs", "[small]") {
  // The limits give slabs of several slices, and parts of a slice.
  const std::size_t memory = GENERATE(SIZE_MAX, 400'000, 120'000);
  const auto gpu = cuda::open_gpu(0, {kImpossibleBudgetMs, memory});
  for (const TrialKind& kind : stencil_trials()) {
    if (memory == SIZE_MAX || kind.classes < 255) check_stencils(*gpu, kind);
  }
  CHECK((gpu->launch_record().slabs > 1) == (memory != SIZE_MAX));
}

TEST_CASE("corrections, priors and maps are the same on the GPU and the CPU") {
  const std::size_t channels = GENERATE(1, 2, 5);
  const bool has_priors = GENERATE(false, true);
  Image image = phantom_channels({91, 70, 45}, 3, channels);
  const Survey survey = survey_image(image, 3);
  std::vector<PriorCode> priors;
  for (std::size_t i = 0; has_priors && i < 3 * image.labels.size(); ++i)
    priors.push_back(static_cast<PriorCode>(i % 4099 / 100));
  for (const Optimizer optimizer : kAllOptimizers) {
    CAPTURE(channels, has_priors, optimizer);
    const auto run = [&](const std::unique_ptr<Device>& device) {
      return segment(image, survey, with_everything(optimizer), *device, std::nullopt, priors);
    };
    const Segmentation expected = run(cpu::open_cpu());
    check_same_results(expected, run(cuda::open_gpu(0)));
    check_same_results(expected, run(cuda::open_gpu(0, {0.2, 2'000'000})));
  }
}

TEST_CASE("a small budget cuts a pass into more launches") {
  Trial trial({{512, 128, 64}, 3, Storage::codes});
  const auto launches_within = [&](double budget_ms) {
    const auto gpu = cuda::open_gpu(0, {budget_ms});
    const auto backend = gpu->load(trial.voxels());
    for (int sweep = 0; sweep < 5; ++sweep) backend->sweep(trial.terms, trial.rule);
    CHECK(gpu->launch_record().longest_ms > 0);
    return gpu->launch_record().launches;
  };
  CHECK(launches_within(kImpossibleBudgetMs) > launches_within(1e6));
}

TEST_CASE("whole segmentations are the same on the GPU and the CPU") {
  const Extent extent =
      GENERATE(Extent{512, 512, 76}, Extent{511, 513, 77}, Extent{600, 500, 1}, Extent{1, 1, 50});
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  CAPTURE(to_string(extent), storage);
  Image image = phantom_image(extent, 3, storage);
  const std::string digest = segment_on(*cpu::open_cpu(), image).labels_digest;
  for (const double budget_ms : {kUsualBudgetMs, 0.2}) {
    std::fill(image.labels.begin(), image.labels.end(), 1);
    const Segmentation result = segment_on(*cuda::open_gpu(0, {budget_ms}), image);
    CHECK(result.labels_digest == digest);
    CHECK(result.launches.launches > 0);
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
      const SegmentOptions options{.classes = 4,
                                   .covariance = covariance,
                                   .mrf = {.optimizer = optimizer, .neighbors = neighbors}};
      const Segmentation expected = segment_on(*cpu::open_cpu(), image, options);
      const Segmentation result = segment_on(*gpu, image, options);
      CHECK(result.labels_digest == expected.labels_digest);
      CHECK(result.model == expected.model);
      CHECK(result.sweeps.back().energy == expected.sweeps.back().energy);
    }
  }
}

TEST_CASE("jobs on several threads share a GPU, and each has its own labels and record") {
  const auto gpu = cuda::open_gpu(0, {.max_memory_bytes = 1'000'000});
  const auto run = [](const std::unique_ptr<Device>& device, std::size_t slices) {
    Image image = phantom_image({96, 80, slices}, 3, Storage::codes);
    return segment_on(*device, image, {.denoise = slices % 2 == 0});
  };
  std::map<std::size_t, std::future<Segmentation>> running;
  for (const std::size_t slices : {3, 4, 5, 6, 60, 61, 90, 91})
    running[slices] = std::async(std::launch::async, run, gpu->for_job(), slices);
  for (auto& [slices, job] : running) {
    const Segmentation result = job.get();
    CHECK(result.labels_digest == run(cpu::open_cpu(), slices).labels_digest);
    CHECK((result.launches.slabs > 1) == (slices >= 60));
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
  const SegmentOptions options{.mrf = {.beta = 0.2, .max_sweeps = 2}};
  const std::string digest = segment_on(*cuda::open_gpu(0), image, options).labels_digest;
  CHECK(image.labels[extent.voxels() - 1] == 3);
  CHECK(segment_on(*cpu::open_cpu(), image, options).labels_digest == digest);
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
