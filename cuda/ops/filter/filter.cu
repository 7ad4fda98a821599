#include "core/ops/filter/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const ToLevels&, const Slab&);
template void on_gpu(const Filter<Blur>&, const Slab&);
template void on_gpu(const Filter<Contrast>&, const Slab&);

}  // namespace voxseg
