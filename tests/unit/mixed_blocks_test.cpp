// The CPU's forms for mixed voxels, which work on blocks, against the arithmetic for one voxel.
#include <random>

#include "core/ops/apply.hpp"
#include "core/ops/fractions/arithmetic.hpp"
#include "core/ops/mixels/mixels.hpp"
#include "tests/parity/operations.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

/// `run(apply)` gives an operation to `apply`, and returns its results.
template <class Run>
void check_blocks(const Image& image, const Run& run) {
  Slab slab;
  std::int64_t counter = 0;
  slab.extent = image.grid.extent;
  slab.patch = patch_of(image);
  slab.counters = &counter;
  const auto expected = run([&](const auto& op) {
    for (std::size_t i = 0; i < image.labels.size(); ++i) op(slab.patch, slab.patch.site_of(i));
  });
  for (const auto set : cpu::supported_instruction_sets()) {
    slab.instructions = set;
    CHECK((run([&](const auto& op) { on_cpu(op, slab); }) == expected));
  }
}

TEST_CASE("blocks of voxels get the fractions of single voxels") {
  for (const TrialKind& kind : operation_trials()) {
    if (kind.channels > 1) continue;
    INFO(describe(kind));
    const Trial trial(kind);
    const std::size_t voxels = kind.extent.voxels();
    const SampleView samples = trial.image.with_channel(0, [](auto all) {
      return SampleView{all.data(), sizeof(all[0]) == sizeof(float)};
    });
    for (const bool has_lone_classes : {true, false}) {
      check_blocks(trial.image, [&](const auto& apply) {
        std::vector<Label> labels(2 * voxels, 1);
        std::vector<float> parts(voxels, 2);
        apply(Fractions{{{samples, 1, voxels, {trial.window}}, trial.terms},
                        trial.rule.weights,
                        has_lone_classes,
                        labels.data(),
                        &labels[voxels],
                        parts.data()});
        return std::pair(labels, parts);
      });
    }
  }
}

TEST_CASE("blocks of mixels get the costs and the fractions of single ones") {
  const Trial trial({.extent = {300, 7, 5}});
  const std::size_t voxels = trial.image.labels.size();
  std::mt19937 random(3);
  const auto bytes_below = [&](std::size_t count, unsigned end) {
    std::vector<std::uint8_t> bytes(count);
    for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random() % end);
    return bytes;
  };
  const std::vector<std::uint8_t> values = bytes_below(voxels, 120);
  const MixelSamples samples{{values.begin(), values.end()},
                             bytes_below(3 * voxels, kCellWeight / 3),
                             bytes_below(3 * voxels, 2)};
  const std::vector<Label> marks = bytes_below(voxels, CostsByPlace::kFound + 1);
  const std::array<std::uint8_t, 3> places{1, kNoPlace, 0};
  for (const bool is_usual : {true, false}) {
    const MixelModel model{
        .channels = {{.scale = 0.1F,
                      .window = {5, 110},
                      .missing = {0, 1},
                      .uniform_bits = 3,
                      .fraction_sd = is_usual ? 0 : 0.2F,
                      .lesion = {{90, 0.1F}, 2, 1, {110, is_usual ? 0 : -0.1F}}}},
        .means = {10, 50, 60, 85},
        .labels = {{0, 1, 0.01F},
                   {0, 2, 0},
                   {1, 1, 0, 0.02F},
                   {2, 0.5F, 0.03F, 0, 0, 0.04F},
                   {3, 1, 0, 0.05F, 0.1F},
                   {2, 3, 0.02F}},
        .rule = {{{0.01F, 0.02F, 0.03F}},
                 0.001F,
                 2,
                 {{0.5F, 0.4F, 0.6F}},
                 0.1F,
                 1e-4F,
                 1e-3F,
                 0.05F,
                 4,
                 is_usual ? 1 : 0.7F}};
    const Mixels mixels = mixels_on_host(model, samples);
    check_blocks(trial.image, [&](const auto& apply) {
      std::vector<std::uint8_t> codes(4 * voxels, 1);
      std::vector<float> fractions(2 * voxels, 2);
      apply(MixelCosts{mixels, codes.data(), &codes[3 * voxels]});
      apply(MixelFractions{mixels, trial.rule.weights, 0.001F, marks.data(), places.data(),
                           fractions.data()});
      return std::pair(codes, fractions);
    });
  }
}

}  // namespace
}  // namespace voxseg::test
