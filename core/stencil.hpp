// The stencils that a device runs. core/math/patch.hpp says what they are.
#pragma once

#include <cstddef>
#include <span>
#include <variant>

#include "core/base/grid.hpp"
#include "core/math/bias.hpp"
#include "core/math/denoise.hpp"
#include "core/math/mixed_voxels.hpp"
#include "core/math/posterior.hpp"

namespace voxseg {

using Stencil = std::variant<Denoise, ApplyBias, Posterior, Fractions, FindLayers, DissolveRims>;

/// A stencil's arrays in host memory: whole volumes, one after another. Samples are finite.
struct StencilData {
  Extent extent;
  std::span<const Label> labels;
  std::span<const float> samples = {};
  std::span<const float> table = {};
  std::span<const std::uint8_t> marks = {};
  std::span<std::byte> results = {};

  /// All of it.
  [[nodiscard]] Patch patch() const {
    const auto narrow = [](std::size_t size) { return static_cast<std::int32_t>(size); };
    return {samples.empty() ? nullptr : samples.data(),
            labels.data(),
            marks.empty() ? nullptr : marks.data(),
            results.data(),
            table.data(),
            extent.voxels(),
            {narrow(extent.x), narrow(extent.y), narrow(extent.z)},
            {}};
  }
};

}  // namespace voxseg
