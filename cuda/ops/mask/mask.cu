#include "core/ops/mask/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const KeepWhere&, const Slab&);
template void on_gpu(const CountInside&, const Slab&);

}  // namespace voxseg
