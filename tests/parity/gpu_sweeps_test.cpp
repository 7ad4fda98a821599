// The corners of the tuned sweeps: strips, close decisions, and volumes without a mask.
#include <random>

#include "cuda/runtime/gpu.hpp"
#include "tests/parity/gpu_budgets.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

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
  using Classes = std::pair<std::size_t, double>;
  const Classes kind = GENERATE(Classes{2, 25}, Classes{3, 25}, Classes{4, 25}, Classes{6, 5},
                                Classes{3, 1}, Classes{3, 1e-3}, Classes{3, 1e-5});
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

}  // namespace
}  // namespace voxseg::test
