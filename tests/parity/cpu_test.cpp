#include <random>

#include "core/base/parallel.hpp"
#include "core/device/device.hpp"
#include "core/math/neighbourhood.hpp"
#include "core/ops/distance/arithmetic.hpp"
#include "core/ops/passes/histogram_passes.hpp"
#include "tests/parity/alignment.hpp"
#include "tests/parity/distances.hpp"
#include "tests/parity/operations.hpp"
#include "tests/parity/parity.hpp"
#include "tests/parity/regions.hpp"
#include "tests/parity/resampling.hpp"
#include "tests/parity/sheets.hpp"
#include "tests/parity/warps.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// Metropolis or MMD on one channel, as core/math defines it: a voxel at a time, with no shortcut.
SweepResult sweep_by_definition(Trial& trial) {
  const Extent extent = trial.image.grid.extent;
  const Patch patch = patch_of(trial.image);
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
    trial.beliefs = certain_beliefs(trial.image, kind.classes);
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
      CHECK(Loaded(*open_cpu(set), trial.voxels()).sweep(trial.terms, expected.rule) == result);
      CHECK(std::ranges::equal(trial.image.labels, expected.image.labels));
    }
  }
}

TEST_CASE("every optimiser agrees with the reference across bands of rows") {
  for (const Optimizer optimizer : kAllOptimizers)
    check_against_reference(*open_cpu(), {{9, 259, 3}, 3, Storage::codes, 26, optimizer});
}

TEST_CASE("the histogram that sweeps keep gives the sums of a pass over the voxels") {
  const Optimizer optimizer = GENERATE(from_range(kAllOptimizers));
  const Window window = GENERATE(Window{1000, 1090}, Window{1010.5F, 1070.5F}, Window{-9, 1050});
  Trial trial = patchy_trial({{291, 140, 4}, 3, Storage::codes, 26, optimizer});
  trial.window = window;
  const Voxels voxels = trial.voxels();
  with_threads(3, [&] {
    Loaded loaded(*open_cpu(), voxels);
    for (; trial.rule.sweep < 4; ++trial.rule.sweep) {
      CHECK(loaded.passes.label_moments(trial.terms) ==
            VoxelPasses(in_floats(loaded.scan), voxels.windows).label_moments(trial.terms));
      REQUIRE(loaded.passes.histogram(3) != nullptr);
      const std::int64_t before = cut_weight(loaded.scan, trial.rule.weights);
      const std::int64_t growth = loaded.sweep(trial.terms, trial.rule).cut;
      CHECK(cut_weight(loaded.scan, trial.rule.weights) == before + growth);
      if (trial.rule.sweep == 1) loaded.passes.assign(trial.terms);
    }
  });
}

TEST_CASE("the CPU's passes agree with the reference") {
  const auto cpu = open_cpu();
  for (const TrialKind& kind : awkward_trials()) check_against_reference(*cpu, kind);
}

TEST_CASE("every instruction set gives the same bits") {
  const auto sets = cpu::supported_instruction_sets();
  if (sets.size() == 1) WARN("skipped: this processor has one instruction set");
  const auto baseline = open_cpu(sets.front());
  for (std::size_t i = 1; i < sets.size(); ++i) {
    CAPTURE(cpu::name_of(sets[i]));
    const auto other = open_cpu(sets[i]);
    for (const TrialKind& kind : awkward_trials()) check_same_passes(*baseline, *other, kind);
  }
}

TEST_CASE("EM's sums hold for a narrow class far from the origin, whether they are raw or not") {
  check_narrow_class(*open_cpu(), GENERATE(1.0, 0.15, 0.002), GENERATE(false, true));
}

TEST_CASE("the CPU finds the most likely class of a table, with every instruction set") {
  for (const auto set : cpu::supported_instruction_sets()) check_classify(*open_cpu(set));
}

TEST_CASE("the CPU's other operations are their definitions, with every instruction set") {
  const auto baseline = open_cpu(cpu::InstructionSet::baseline);
  for (const auto set : cpu::supported_instruction_sets()) {
    for (const TrialKind& kind : operation_trials()) {
      check_definitions(*open_cpu(set), kind);
      if (set != cpu::InstructionSet::baseline)
        check_same_operations(*open_cpu(set), *baseline, kind);
    }
  }
}

TEST_CASE("regions, parts and filters are what plain loops give, with every instruction set") {
  for (const auto set : cpu::supported_instruction_sets()) {
    for (const Extent extent : region_extents()) check_regions(*open_cpu(set), extent);
  }
  // Its slice is dilated in several bands.
  check_regions(*open_cpu(), {1100, 33, 1});
}

TEST_CASE("distances are exact, and they and thicknesses have one set of bits", "[distances]") {
  for (const Extent extent : distance_extents()) {
    std::vector<float> expected;
    with_threads(1, [&] { expected = check_distances(*open_cpu(), extent); });
    for (const auto set : cpu::supported_instruction_sets())
      with_threads(3, [&] { CHECK((check_distances(*open_cpu(set), extent) == expected)); });
  }
}

TEST_CASE("a folded sheet has its thickness, and one set of bits", "[sheets]") {
  std::vector<float> expected;
  with_threads(1, [&] { expected = check_sheets(*open_cpu()); });
  for (const auto set : cpu::supported_instruction_sets())
    with_threads(3, [&] { CHECK((check_sheets(*open_cpu(set)) == expected)); });
}

TEST_CASE("a line that is taken in rounds, as on a GPU, gets its lower envelope", "[distances]") {
  const int steps = GENERATE(1, 2, 7, 1000);
  std::mt19937 random(steps);
  for (int trial = 0; trial < 300; ++trial) {
    const int size = 1 + trial % 60;
    const unsigned one_in = 1 + trial % 7;
    std::vector<Parabola> line(size, {Parabola::kNone, 0});
    for (std::uint32_t i = 0; i < line.size(); ++i) {
      if (random() % one_in == 0) line[i] = {static_cast<float>(random() % 400) - 200, i};
    }
    const std::vector<Parabola> given = line;
    LineCursor cursor{};
    for (int taken = 0; taken < size * EnvelopeLine::kStepsPerVoxel; taken += steps)
      cursor = EnvelopeLine(line.data(), 1, size, 2, Parabola::kNone, cursor).advance(steps);
    for (int i = 0; i < size; ++i) {
      const auto height_of = [&](int apex) {
        return given[apex].height + static_cast<float>(2 * (i - apex) * (i - apex));
      };
      float lowest = Parabola::kNone;
      for (int apex = 0; apex < size; ++apex) lowest = std::min(lowest, height_of(apex));
      REQUIRE(line[i].height == lowest);
      REQUIRE(height_of(static_cast<int>(line[i].tag)) == lowest);
    }
  }
}

TEST_CASE("the hull of a polytope's corners is the polytope", "[distances]") {
  for (const auto set : cpu::supported_instruction_sets()) check_hulls(*open_cpu(set));
}

TEST_CASE("resampling follows its transform") {
  check_resampling(*open_cpu(), GENERATE(false, true));
}

TEST_CASE("a displacement is freed of its folds, and inverted", "[warps]") {
  const unsigned seed = GENERATE(1, 2, 3);
  CHECK((check_unfolding(*open_cpu(), seed) ==
         check_unfolding(*open_cpu(cpu::InstructionSet::baseline), seed)));
}

TEST_CASE("warps and votes are right, whatever the instruction set and the threads", "[warps]") {
  const auto check = GENERATE(&check_features, &check_modulation, &check_label_fusion);
  std::vector<std::uint32_t> expected;
  with_threads(1, [&] { expected = check(*open_cpu(), false); });
  for (const auto set : cpu::supported_instruction_sets())
    with_threads(3, [&] { CHECK((check(*open_cpu(set), false) == expected)); });
}

TEST_CASE("an alignment finds the motion, whatever the instruction set and the threads") {
  std::vector<double> expected;
  with_threads(1, [&] { expected = check_alignment(*open_cpu()).first; });
  for (const auto set : cpu::supported_instruction_sets())
    with_threads(3, [&] { CHECK(check_alignment(*open_cpu(set)).first == expected); });
}

TEST_CASE(
    "a groupwise registration finds the change, whatever the instruction set and the threads") {
  std::vector<float> expected;
  with_threads(1, [&] { expected = check_groupwise_registration(*open_cpu()).first; });
  for (const auto set : cpu::supported_instruction_sets())
    with_threads(3,
                 [&] { CHECK((check_groupwise_registration(*open_cpu(set)).first == expected)); });
}

TEST_CASE("a job's volumes never take more than it demands") {
  const std::size_t channels = GENERATE(0, 1, 3);
  std::mt19937 random(channels);
  const auto toss = [&] { return random() % 2 == 0; };
  for (int trial = 0; trial < 40; ++trial) {
    Image image = channels == 0 ? phantom_image({16, 14, 9}, 4, Storage::codes)
                                : phantom_channels({16, 14, 9}, 4, channels);
    const FitOptions options{.classes = 2 + trial % 9,
                             .mrf = {.optimizer = kAllOptimizers[random() % 5], .max_sweeps = 2},
                             .denoise = toss(),
                             .bias = toss(),
                             .partial_volume = toss(),
                             .rims = random() % 3};
    Extras extras;
    for (const Output map : every_map()) {
      if (toss() && (options.bias || map < Output::bias)) extras.outputs.insert(map);
    }
    const std::vector<PriorCode> priors(toss() ? options.classes * image.labels.size() : 0, 3);
    CAPTURE(channels, trial);
    Queue queue;
    extras.priors = priors;
    segment_on(queue, image, options, extras);
    const std::size_t demanded = demand_to_segment(image, options, extras).voxel_bytes;
    CHECK(queue.peak_voxel_bytes() <= demanded);
    CHECK(demanded <= 2 * queue.peak_voxel_bytes() + 4);
  }
}

TEST_CASE("the number of threads changes no correction") {
  std::vector<Segmentation> results;
  for (const int threads : {1, 5}) {
    Image image = phantom_channels({67, 53, 31}, 3, 2);
    with_threads(threads, [&] {
      results.push_back(segment_on(*open_cpu(), image, every_correction(Optimizer::gibbs),
                                   {.outputs = every_map()}));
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
      results.push_back(segment_on(*open_cpu(), image, {.classes = 4}));
    });
    CHECK(results.back().labels_digest == results.front().labels_digest);
    CHECK(results.back().classes[1].mean == results.front().classes[1].mean);
    CHECK(results.back().classes[1].sd == results.front().classes[1].sd);
  }
}

TEST_CASE("passes over the histogram give the sums of passes over the voxels") {
  const int classes = GENERATE(2, 3, 9, 40);
  Trial trial({{70, 31, 9}, classes, Storage::codes});
  const IntensityStatistics statistics = statistics_in(trial.image, classes);
  REQUIRE(statistics.is_histogram);
  HistogramPasses histogram(statistics.values);
  Loaded loaded(*open_cpu(), {trial.image, statistics.windows()});
  CHECK(histogram.nearest_moments(trial.terms) == loaded.passes.nearest_moments(trial.terms));
  CHECK(histogram.mixture_moments(trial.terms) == loaded.passes.mixture_moments(trial.terms));
}

}  // namespace
}  // namespace voxseg::test
