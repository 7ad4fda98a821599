#include "core/base/parallel.hpp"
#include "core/cpu/cpu_device.hpp"
#include "core/cpu/passes.hpp"
#include "core/fit/cut_weight.hpp"
#include "core/fit/histogram_passes.hpp"
#include "core/fit/sampling.hpp"
#include "tests/parity/parity.hpp"
#include "tests/parity/stencils.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Metropolis or MMD on one channel, as core/math defines it: a voxel at a time, with no shortcut.
SweepResult sweep_by_definition(Trial& trial) {
  const Extent extent = trial.image.grid.extent;
  const Patch patch = StencilData{extent, trial.image.labels.span()}.patch();
  const TermTable terms = trial.terms;
  SweepResult result;
  for (int colour = 0; colour < 8; ++colour) {
    for (std::size_t voxel = 0; voxel < extent.voxels(); ++voxel) {
      const Site site = site_of(voxel, extent);
      Label& label = trial.image.labels[voxel];
      if (label == kOutside || site.x % 2 + site.y % 2 * 2 + site.z % 2 * 4 != colour) continue;
      const auto [a, b, c, d] = site_words(trial.rule, site.x / 4, site.y, site.z);
      const std::uint32_t spread = spread_word(std::array{a, b, c, d}[site.x % 4], terms.classes);
      const std::uint32_t proposed = propose(spread, label, terms.classes);
      const float x = clamp_to(
          trial.window, trial.image.with_channel(0, [&](auto all) -> float { return all[voxel]; }));
      const float gain = cost(terms.single(label - 1), x) - cost(terms.single(proposed - 1), x);
      const Neighbourhood around(patch, site, trial.rule.weights);
      const std::int32_t cut_change = around.support(label) - around.support(proposed);
      if (!accepts(trial.rule, cut_change, slack(trial.rule, spread, gain))) continue;
      label = static_cast<Label>(proposed);
      result += {1, cut_change};
    }
  }
  return result;
}

/// Gives the rows margins of every width that are outside, and stretches with one label.
Trial patchy_trial(const TrialKind& kind) {
  Trial trial(kind);
  for (std::size_t voxel = 0; voxel < kind.extent.voxels(); ++voxel) {
    const auto [x, y, z] = site_of(voxel, kind.extent);
    Label& label = trial.image.labels[voxel];
    if (label != kOutside && y / 16 % 2 == 1) label = static_cast<Label>(1 + x / 150 % 2);
    if (x < (y + z) % 23 * (y % 3) || x + y % 19 * (y % 4) >= static_cast<int>(kind.extent.x))
      label = kOutside;
  }
  if (kind.optimizer == Optimizer::mean_field)
    trial.beliefs = beliefs_in(trial.image.labels.span(), kind.classes);
  return trial;
}

TEST_CASE("sifting the proposals loses no move, at any temperature or coupling") {
  const std::array<Extent, 4> extents{{{37, 259, 3}, {300, 111, 2}, {577, 59, 1}, {2, 131, 5}}};
  const float temperature = GENERATE(0.0F, 0.03F, 1.0F, 50.0F);
  const float coupling = GENERATE(0.0F, 4e-4F, 4e-3F, 5.0F);
  std::size_t turn = 0;
  for (const int classes : {2, 3, 4, 5, 6, 7, 8, 9, 17, 255}) {
    ++turn;
    const TrialKind kind{extents[turn % 4], classes,
                         turn % 3 == 0 ? Storage::floats : Storage::codes,
                         std::array{26, 26, 26, 6, 18}[turn % 5],
                         turn % 7 < 2 ? Optimizer::mmd : Optimizer::metropolis};
    CAPTURE(describe(kind), temperature, coupling);
    Trial expected = patchy_trial(kind);
    expected.rule.temperature = temperature;
    expected.rule.coupling = coupling;
    const SweepResult result = sweep_by_definition(expected);
    for (const auto set : cpu::supported_instruction_sets()) {
      Trial trial = patchy_trial(kind);
      CHECK(cpu::open_cpu(set)->load(trial.voxels())->sweep(trial.terms, expected.rule) == result);
      CHECK(std::ranges::equal(trial.image.labels, expected.image.labels));
    }
  }
}

TEST_CASE("every optimiser agrees with the reference across bands of rows") {
  for (const Optimizer optimizer : kAllOptimizers)
    check_against_reference(*cpu::open_cpu(), {{9, 259, 3}, 3, Storage::codes, 26, optimizer});
}

TEST_CASE("the histogram that sweeps keep gives the sums of a pass over the voxels") {
  const Optimizer optimizer = GENERATE(from_range(kAllOptimizers));
  const Window window = GENERATE(Window{1000, 1090}, Window{1010.5F, 1070.5F}, Window{-9, 1050});
  Trial trial = patchy_trial({{291, 140, 4}, 3, Storage::codes, 26, optimizer});
  trial.window = window;
  const Voxels voxels = trial.voxels();
  with_threads(3, [&] {
    REQUIRE(cpu::LabelHistogram::count(voxels, 3).has_value());
    const auto backend = cpu::open_cpu()->load(voxels);
    for (; trial.rule.sweep < 4; ++trial.rule.sweep) {
      CHECK(backend->label_moments(trial.terms) ==
            cpu::label_moments(voxels, trial.terms, cpu::supported_instruction_sets().back()));
      const std::int64_t before = cut_weight(voxels.labels, voxels.extent, trial.rule.weights);
      const std::int64_t growth = backend->sweep(trial.terms, trial.rule).cut;
      CHECK(cut_weight(voxels.labels, voxels.extent, trial.rule.weights) == before + growth);
      if (trial.rule.sweep == 1) backend->assign(trial.terms);
    }
  });
}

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
