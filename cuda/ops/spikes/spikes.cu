#include "core/ops/spikes/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const Despike<float>&, const Slab&);
template void on_gpu(const Despike<std::uint16_t>&, const Slab&);

}  // namespace voxseg
