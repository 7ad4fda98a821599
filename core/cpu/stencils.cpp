// Stencils on the CPU, a voxel at a time.
#include "core/cpu/passes.hpp"
#include "core/parallel.hpp"

namespace voxseg::cpu {
namespace {

template <class Own>
void apply_to_rows(const Own stencil, const StencilData& data, InstructionSet set) {
  const Extent extent = data.extent;
  for_pieces(extent.rows(), divide_up(kVoxelsPerPiece / 4, extent.x), [&](Range rows) {
    run_with(set, [&] {
      const Patch patch = data.patch();
      for (std::size_t row = rows.begin; row < rows.end; ++row) {
        const auto y = static_cast<std::int32_t>(row % extent.y);
        const auto z = static_cast<std::int32_t>(row / extent.y);
        for (std::int32_t x = 0; x < patch.size.x; ++x) stencil(patch, {x, y, z});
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
