#include "core/ops/fractions/arithmetic.hpp"
#include "cuda/ops/mixing.cuh"

namespace voxseg {

template void on_gpu(const SpreadFraction&, const Slab&);

void on_gpu(const Fractions& op, const Slab& slab) {
  cuda::run_mixing(op, slab);
}

}  // namespace voxseg
