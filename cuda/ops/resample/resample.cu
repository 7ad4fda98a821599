#include "core/ops/resample/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const ResampleNearest<Label>&, const Slab&);
template void on_gpu(const ResampleNearest<std::uint16_t>&, const Slab&);
template void on_gpu(const ResampleLinear&, const Slab&);

}  // namespace voxseg
