#include "core/ops/sample/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const PickVoxels&, const Slab&);
template void on_gpu(const Gather<std::uint8_t>&, const Slab&);
template void on_gpu(const Gather<std::uint16_t>&, const Slab&);
template void on_gpu(const Gather<float>&, const Slab&);
template void on_gpu(const Residuals&, const Slab&);
template void on_gpu(const SampleNeighbourhoods&, const Slab&);

}  // namespace voxseg
