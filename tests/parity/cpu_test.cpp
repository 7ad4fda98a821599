#include "core/algo/histogram_passes.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/parallel.hpp"
#include "tests/parity/parity.hpp"
#include "tests/parity/stencils.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("the CPU's passes agree with the reference") {
  const auto cpu = cpu::open_cpu();
  for (const TrialKind& kind : awkward_trials()) check_against_reference(*cpu, kind);
}

TEST_CASE("every instruction set gives the same bits") {
  const auto sets = cpu::supported_instruction_sets();
  if (sets.size() == 1) WARN("skipped: this processor has one instruction set");
  const auto baseline = cpu::open_cpu(sets.front());
  for (std::size_t i = 1; i < sets.size(); ++i) {
    CAPTURE(cpu::name_of(sets[i]));
    const auto other = cpu::open_cpu(sets[i]);
    for (const TrialKind& kind : awkward_trials()) check_same_passes(*baseline, *other, kind);
  }
}

TEST_CASE("the CPU finds the most likely class of a table, with every instruction set") {
  for (const auto set : cpu::supported_instruction_sets()) check_classify(*cpu::open_cpu(set));
}

TEST_CASE("the CPU's stencils are their definitions, with every instruction set") {
  for (const auto set : cpu::supported_instruction_sets()) {
    for (const TrialKind& kind : stencil_trials()) check_stencils(*cpu::open_cpu(set), kind);
  }
}

TEST_CASE("the number of threads changes no correction") {
  std::vector<Segmentation> results;
  for (const int threads : {1, 5}) {
    Image image = phantom_channels({67, 53, 31}, 3, 2);
    with_threads(threads, [&] {
      results.push_back(segment_on(*cpu::open_cpu(), image, with_everything(Optimizer::gibbs)));
    });
  }
  check_same_results(results[0], results[1]);
}

TEST_CASE("the number of threads changes neither the labels nor the statistics") {
  const std::size_t channels = GENERATE(0, 1, 3);
  std::vector<Segmentation> results;
  for (const int threads : {1, 2, 7}) {
    Image image = channels == 0 ? phantom_image({97, 83, 41}, 4, Storage::codes)
                                : phantom_channels({97, 83, 21}, 4, channels);
    with_threads(threads, [&] {
      CHECK(current_threads() == threads);
      results.push_back(segment_on(*cpu::open_cpu(), image, {.classes = 4}));
    });
    CHECK(results.back().labels_digest == results.front().labels_digest);
    CHECK(results.back().classes[1].mean == results.front().classes[1].mean);
    CHECK(results.back().classes[1].sd == results.front().classes[1].sd);
  }
}

TEST_CASE("passes over the histogram give the sums of passes over the voxels") {
  const int classes = GENERATE(2, 3, 9, 40);
  Trial trial({{70, 31, 9}, classes, Storage::codes});
  const Survey survey = survey_image(trial.image, classes);
  REQUIRE(survey.is_histogram);
  HistogramPasses histogram(survey.values);
  const auto cpu = cpu::open_cpu();
  const auto backend = cpu->load(voxels_of(trial.image, survey.windows()));
  CHECK(histogram.nearest_moments(trial.terms) == backend->nearest_moments(trial.terms));
  CHECK(histogram.mixture_moments(trial.terms) == backend->mixture_moments(trial.terms));
}

}  // namespace
}  // namespace voxseg::test
