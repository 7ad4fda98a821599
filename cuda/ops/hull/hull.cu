#include "core/ops/hull/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const FindSupports&, const Slab&);
template void on_gpu(const SelectPolytope&, const Slab&);

}  // namespace voxseg
