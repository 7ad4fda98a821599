#pragma once

#include <span>
#include <variant>

#include "core/base/grid.hpp"
#include "core/ops/passes/arithmetic.hpp"

namespace voxseg::cpu {

/// The volumes of a pass or a sweep, as the CPU's loops take them.
struct Voxels {
  using Samples = std::variant<std::span<const std::uint16_t>, std::span<const float>>;

  /// The costs must outlive it.
  Voxels(const Costs& costs, const Extent& size, Label* all_labels)
      : extent(size),
        labels(all_labels, size.voxels()),
        windows(costs.samples.windows, costs.samples.channels),
        priors(costs.priors, costs.priors == nullptr ? 0 : costs.terms.classes * size.voxels()),
        prior_unit(costs.prior_unit) {
    const auto [data, is_float] = costs.samples.samples;
    const std::size_t count = windows.size() * labels.size();
    samples = is_float ? Samples(std::span(static_cast<const float*>(data), count))
                       : Samples(std::span(static_cast<const std::uint16_t*>(data), count));
  }

  Extent extent;
  Samples samples;
  std::span<Label> labels;
  std::span<const Window> windows;
  std::span<const PriorCode> priors;
  float prior_unit;
};

}  // namespace voxseg::cpu
