#include "core/ops/thickness/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const SeedSurface&, const Slab&);
template void on_gpu(const InscribeBalls&, const Slab&);
template void on_gpu(const SeedBalls&, const Slab&);
template void on_gpu(const CoverVoxels&, const Slab&);

}  // namespace voxseg
