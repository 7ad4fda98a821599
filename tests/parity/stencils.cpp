#include "tests/parity/stencils.hpp"

#include <random>

#include "core/base/instruction_set.hpp"
#include "core/fit/preparation.hpp"
#include "core/fit/sampling.hpp"
#include "tests/support/catch.hpp"

namespace voxseg::test {
namespace {

template <class Own>
auto check_stencil(Device& device, const Own& stencil, StencilData data, std::size_t volumes) {
  auto tested = run_stencil(device, stencil, data, volumes);
  std::vector<typename Own::Result> expected(tested.size());
  data.results = std::as_writable_bytes(std::span(expected));
  cpu::run_with(cpu::supported_instruction_sets().back(), [&] {
    for (std::size_t voxel = 0; voxel < data.extent.voxels(); ++voxel)
      stencil(data.patch(), site_of(voxel, data.extent));
  });
  CAPTURE(Stencil(stencil).index(), volumes);
  CHECK(std::ranges::equal(tested, expected));
  return tested;
}

std::vector<float> numbers_between(std::size_t count, float low, float high) {
  std::mt19937 random(3);
  std::vector<float> numbers(count);
  for (float& number : numbers) number = std::uniform_real_distribution(low, high)(random);
  return numbers;
}

}  // namespace

std::vector<TrialKind> stencil_trials() {
  const auto kind = [](Extent extent, int classes, std::size_t channels, int neighbors) {
    return TrialKind{extent,         classes,  Storage::floats,   neighbors,
                     Optimizer::icm, channels, channels % 2 == 0, classes % 2 == 1};
  };
  return {kind({1, 1, 1}, 2, 1, 26),    kind({1, 1, 50}, 3, 1, 6),    kind({47, 25, 1}, 4, 2, 18),
          kind({45, 13, 25}, 3, 1, 26), kind({90, 26, 13}, 5, 3, 26), kind({9, 5, 4}, 255, 1, 26),
          kind({7, 6, 3}, 3, 64, 6)};
}

void check_stencils(Device& device, const TrialKind& kind) {
  INFO(describe(kind));
  Trial trial(kind);
  const Image image = in_floats(trial.image, std::vector(kind.channels, trial.window));
  const auto channels = static_cast<std::uint32_t>(kind.channels);
  const auto classes = static_cast<std::size_t>(kind.classes);

  const float width = trial.window.high - trial.window.low;
  const std::vector<float> scales = numbers_between(channels, 3 / width, 5 / width);
  check_stencil(device, Denoise{channels, 0.1F / static_cast<float>(channels), 0.75F},
                stencil_data(image, scales), channels);

  const std::vector<float> field = numbers_between(channels * ApplyBias::kStride, -0.5F, 0.5F);
  const ApplyBias bias{{{20, 0.04F, 1}, {9, 0.1F, 0.8F}, {5, 0.07F, 1}}, channels};
  check_stencil(device, bias, stencil_data(image, field), channels);
  check_stencil(device, bias, {kind.extent, image.labels.span(), {}, field}, channels);

  StencilData data = stencil_data(image, trial.terms.values());
  check_stencil(device, Fractions{trial.terms, trial.rule.weights}, data, classes);
  const Buffer<Label> layers =
      check_stencil(device, FindLayers{trial.terms, {2, 4, 3}, kMaxClasses}, data, 1);
  check_stencil(device, DissolveRims{}, {kind.extent, data.labels, {}, {}, layers.span()}, 1);
  // Any marks will do, and these are dense enough for some to take effect.
  std::vector<Label> marks(layers.size());
  for (std::size_t i = 0; i < marks.size(); ++i) marks[i] = i * i % 11 > 1 ? 2 : 0;
  check_stencil(device, DissolveRims{}, {kind.extent, data.labels, {}, {}, marks}, 1);

  data.marks = trial.priors;
  check_stencil(device, Posterior{trial.terms, trial.rule, 0.02F, true}, data, classes + 1);
  check_stencil(device, Posterior{trial.terms, trial.rule, 0.02F, false}, data, 1);
}

}  // namespace voxseg::test
