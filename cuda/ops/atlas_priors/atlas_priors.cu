#include "core/ops/atlas_priors/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const NearOrgan&, const Slab&);
template void on_gpu(const ClassPriors&, const Slab&);
template void on_gpu(const LikeliestStructures&, const Slab&);

}  // namespace voxseg
