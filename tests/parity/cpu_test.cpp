#include "core/algo/histogram_passes.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/parallel.hpp"
#include "tests/parity/parity.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

TEST_CASE("the CPU's passes agree with the reference") {
  const auto cpu = cpu::open_cpu();
  for_awkward_cases([&](auto... trial) { check_against_reference(*cpu, trial...); });
}

TEST_CASE("every instruction set gives the same bits") {
  const auto sets = cpu::supported_instruction_sets();
  if (sets.size() == 1) WARN("skipped: this processor has one instruction set");
  const auto baseline = cpu::open_cpu(sets.front());
  for (std::size_t i = 1; i < sets.size(); ++i) {
    CAPTURE(cpu::name_of(sets[i]));
    const auto other = cpu::open_cpu(sets[i]);
    for_awkward_cases([&](auto... trial) { check_same_passes(*baseline, *other, trial...); });
  }
}

TEST_CASE("the number of threads changes neither the labels nor the statistics") {
  const Storage storage = GENERATE(Storage::codes, Storage::floats);
  std::vector<Segmentation> results;
  for (const int threads : {1, 2, 7}) {
    Image image = phantom_image({97, 83, 41}, 4, storage);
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
  Trial trial = make_trial({70, 31, 9}, classes, Storage::codes, 26, 3);
  const Survey survey = survey_image(trial.image, classes);
  REQUIRE(survey.is_histogram);
  HistogramPasses histogram(survey.values);
  const auto cpu = cpu::open_cpu();
  const auto backend = cpu->load(voxels_of(trial.image, survey.window));
  CHECK(histogram.nearest_moments(trial.terms) == backend->nearest_moments(trial.terms));
  CHECK(histogram.mixture_moments(trial.terms) == backend->mixture_moments(trial.terms));
}

}  // namespace
}  // namespace voxseg::test
