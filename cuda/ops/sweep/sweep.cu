#include "core/ops/sweep/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const Believe&, const Slab&);
template void on_gpu(const WeighCut&, const Slab&);

}  // namespace voxseg
