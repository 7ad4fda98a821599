#include "core/ops/anatomy/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const Glance&, const Slab&);
template void on_gpu(const WeighParts&, const Slab&);
template void on_gpu(const FindBrain&, const Slab&);
template void on_gpu(const ChooseParts&, const Slab&);

}  // namespace voxseg
