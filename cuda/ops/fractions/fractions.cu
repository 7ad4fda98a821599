#include "core/ops/fractions/arithmetic.hpp"
#include "cuda/ops/mixing.cuh"

namespace voxseg {

void on_gpu(const Fractions& op, const Slab& slab) {
  cuda::run_mixing(op, slab);
}

}  // namespace voxseg
