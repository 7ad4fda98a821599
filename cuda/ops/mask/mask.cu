// Masking moves 3 bytes a voxel, and counting 1.
#include "core/ops/mask/arithmetic.hpp"
#include "cuda/ops/each_cell.cuh"

namespace voxseg {
namespace {

using Labels = cuda::CellOf<Label>;

struct KeepWhereByCells : KeepWhere {
  __device__ void cell(const Patch& patch, Site site) const {
    const auto labels = Labels::load(patch.labels, patch, site);
    const auto marks = Labels::load(mask, patch, site);
    Labels::of([&](unsigned i) {
      return kept_of(labels.at[i], marks.at[i]);
    }).store(kept, patch, site);
  }
};

struct CountInsideByCells : CountInside {
  __device__ std::uint32_t cell(const Patch& patch, Site site) const {
    const auto labels = Labels::load(patch.labels, patch, site);
    std::uint32_t count = 0;
    cuda::unrolled<kCellVoxels>([&](unsigned i) { count += labels.at[i] != kOutside ? 1 : 0; });
    if (count > 0) is_occupied[band_of(site + patch.corner)] = 1;
    return count;
  }
};

}  // namespace

void on_gpu(const KeepWhere& op, const Slab& slab) {
  cuda::run_cells(KeepWhereByCells{op}, slab);
}

void on_gpu(const CountInside& op, const Slab& slab) {
  cuda::run_cells(CountInsideByCells{op}, slab);
}

}  // namespace voxseg
