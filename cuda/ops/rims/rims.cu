// Few voxels lie between two other labels, and fewer are marked. Both operations sift the labels
// for those, at 2 or 3 bytes a voxel.
#include "core/ops/rims/arithmetic.hpp"
#include "cuda/ops/each_cell.cuh"
#include "cuda/ops/mixing.cuh"

namespace voxseg {
namespace {

using cuda::bits_where;
using cuda::Left;
using Labels = cuda::CellOf<Label>;

struct FindLayersByCells : FindLayers {
  /// For each voxel, the first other label within `room` steps, or else its own.
  __device__ static Labels beyond(const Labels& own, const Patch& patch, Site site, Site step,
                                  int room) {
    Labels found = own;
    cuda::unrolled<kReach>([&](unsigned turn) {
      const int steps = kReach - static_cast<int>(turn);
      if (steps > room) return;
      const Labels near =
          own.beside(patch.labels, patch, site, {steps * step.x, steps * step.y, steps * step.z});
      found = Labels::of(
          [&](unsigned i) { return near.at[i] != own.at[i] ? near.at[i] : found.at[i]; });
    });
    return found;
  }

  __device__ Left cell(const Patch& patch, Site site) const {
    Labels{}.store(marks, patch, site);
    const auto own = Labels::load(patch.labels, patch, site);
    if (bits_where([&](unsigned i) { return own.at[i] != kOutside; }) == 0) return {};
    const auto across = [&](Site step, int room) {
      const Labels a = beyond(own, patch, site, step, room);
      const Labels b = beyond(own, patch, site, {-step.x, -step.y, -step.z}, room);
      return bits_where([&](unsigned i) { return are_three(own.at[i], a.at[i], b.at[i]); });
    };
    return {across({1, 0, 0}, thickest.x) | across({0, 1, 0}, thickest.y) |
            across({0, 0, 1}, thickest.z)};
  }
};

struct DissolveRimsByCells : DissolveRims {
  __device__ Left cell(const Patch& patch, Site site) const {
    const auto offered = Labels::load(marks, patch, site);
    Labels::load(patch.labels, patch, site).store(dissolved, patch, site);
    return {bits_where([&](unsigned i) { return offered.at[i] != kOutside; })};
  }
};

}  // namespace

void on_gpu(const FindLayers& op, const Slab& slab) {
  if (op.cost().occupied * kCellVoxels > cuda::kMostThreadSteps) return cuda::run_mixing(op, slab);
  cuda::run_cells(FindLayersByCells{op}, slab);
}

void on_gpu(const DissolveRims& op, const Slab& slab) {
  cuda::run_cells(DissolveRimsByCells{op}, slab);
}

}  // namespace voxseg
