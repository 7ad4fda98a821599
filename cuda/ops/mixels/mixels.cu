#include "core/ops/mixels/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const MixelEStep&, const Slab&);
template void on_gpu(const MixelCosts&, const Slab&);
template void on_gpu(const CostsByPlace&, const Slab&);
template void on_gpu(const MixelFractions&, const Slab&);
template void on_gpu(const SumFractions&, const Slab&);

}  // namespace voxseg
