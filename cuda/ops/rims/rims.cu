#include "core/ops/rims/arithmetic.hpp"
#include "cuda/ops/mixing.cuh"

namespace voxseg {

void on_gpu(const FindLayers& op, const Slab& slab) {
  cuda::run_mixing(op, slab);
}

template void on_gpu(const DissolveRims&, const Slab&);

}  // namespace voxseg
