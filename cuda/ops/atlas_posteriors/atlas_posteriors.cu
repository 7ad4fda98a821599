#include "core/ops/atlas_posteriors/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const WeighLabels&, const Slab&);
template void on_gpu(const MajorityMask&, const Slab&);
template void on_gpu(const ChooseStructures&, const Slab&);

}  // namespace voxseg
