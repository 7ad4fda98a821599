#include "core/ops/registration/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const ScorePoses&, const Slab&);
template void on_gpu(const PullPoints&, const Slab&);
template void on_gpu(const GatherPulls&, const Slab&);
template void on_gpu(const RelaxNodes&, const Slab&);

}  // namespace voxseg
