#include "core/ops/outliers/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const LabelOutliers&, const Slab&);
template void on_gpu(const CountOutliers&, const Slab&);

}  // namespace voxseg
