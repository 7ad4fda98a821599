// The conversion to levels moves 5 or 7 bytes a voxel, and a blur 4.
#include "core/ops/filter/arithmetic.hpp"
#include "cuda/ops/each_cell.cuh"

namespace voxseg {
namespace {

using cuda::CellOf;

struct ToLevelsByCells : ToLevels {
  template <class Sample>
  __device__ void convert(const Patch& patch, Site site) const {
    const auto own = CellOf<Sample>::load(static_cast<const Sample*>(samples.data), patch, site);
    const auto labels = CellOf<Label>::load(patch.labels, patch, site);
    CellOf<Level>::of([&](unsigned i) {
      return level_of(own.at[i], labels.at[i]);
    }).store(levels, patch, site);
  }

  __device__ void cell(const Patch& patch, Site site) const {
    samples.is_float ? convert<float>(patch, site) : convert<std::uint16_t>(patch, site);
  }
};

struct BlurByCells : Blur {
  __device__ void cell(const Patch& patch, Site site) const {
    const auto own = CellOf<Level>::load(levels, patch, site);
    const auto beside = [&](int way) {
      return step.x != 0 ? own.beside(levels, patch, site, {way, 0, 0})
                         : own.beside(levels, patch, site, {0, way * step.y, way * step.z});
    };
    const CellOf<Level> before = beside(-1);
    const CellOf<Level> after = beside(1);
    CellOf<Level>::of([&](unsigned i) {
      return mean_of(before.at[i], own.at[i], after.at[i]);
    }).store(blurred, patch, site);
  }
};

}  // namespace

void on_gpu(const ToLevels& op, const Slab& slab) {
  cuda::run_cells(ToLevelsByCells{op}, slab);
}

void on_gpu(const Blur& op, const Slab& slab) {
  cuda::run_cells(BlurByCells{op}, slab);
}

template void on_gpu(const SelectExceeded&, const Slab&);

}  // namespace voxseg
