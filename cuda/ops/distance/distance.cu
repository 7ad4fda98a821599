#include "core/ops/distance/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const LowerEnvelope&, const Slab&);
template void on_gpu(const SeedRegion&, const Slab&);
template void on_gpu(const RootOfHeights&, const Slab&);

}  // namespace voxseg
