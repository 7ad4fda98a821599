// Stencils on the CPU, a row at a time. Per voxel they move a label, 4 bytes a channel in, and 1 or
// 4 bytes a result out.
#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/cpu/passes.hpp"

namespace voxseg::cpu {
namespace {

template <class Own>
void apply_to_row(const Own& stencil, const Patch& patch, Site site) {
  for (; site.x < patch.size.x; ++site.x) stencil(patch, site);
}

/// With the coefficients in a local copy, the compiler takes the polynomials in y and z out of the
/// loop, and vectorises the rest.
void apply_to_row(const ApplyBias& stencil, const Patch& patch, const Site start) {
  const BiasFrame frame = stencil.frame;
  const std::int32_t width = patch.size.x;
  const Site corner = patch.corner + start;
  const Label* labels = &patch.labels[patch.index(start)];
  for (std::uint32_t channel = 0; channel < stencil.channels; ++channel) {
    std::array<float, ApplyBias::kStride> own;
    std::copy_n(patch.table + channel * own.size(), own.size(), own.begin());
    float* results = &patch.result<float>(start, channel);
    for (std::int32_t x = 0; x < width; ++x)
      results[x] = bias_at(frame, own.data(), corner + Site{x, 0, 0});
    if (patch.samples == nullptr) continue;
    const float* samples = &patch.samples[channel * patch.plane + patch.index(start)];
    for (std::int32_t x = 0; x < width; ++x) {
      const float corrected = without_bias(samples[x], own[kBiasTerms], results[x]);
      results[x] = labels[x] != kOutside ? corrected : 0;
    }
  }
}

template <class Own>
void apply_to_rows(const Own stencil, const StencilData& data, InstructionSet set) {
  const Extent extent = data.extent;
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece / 4, extent.x), [&](Range rows) {
    run_with(set, [&] {
      const Patch patch = data.patch();
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const auto y = static_cast<std::int32_t>(row % extent.y);
        const auto z = static_cast<std::int32_t>(row / extent.y);
        apply_to_row(stencil, patch, {0, y, z});
      }
    });
  });
}

}  // namespace

void apply(const Stencil& stencil, const StencilData& data, InstructionSet set) {
  std::visit(
      [&]<class Own>(const Own& own) {
        if constexpr (std::is_same_v<Own, Denoise>) {
          denoise(own, data, set);
        } else {
          apply_to_rows(own, data, set);
        }
      },
      stencil);
}

}  // namespace voxseg::cpu
