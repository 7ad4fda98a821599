#include "core/ops/region/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const Select<Label>&, const Slab&);
template void on_gpu(const Select<std::uint16_t>&, const Slab&);
template void on_gpu(const Select<float>&, const Slab&);
template void on_gpu(const SelectBox&, const Slab&);
template void on_gpu(const Combine&, const Slab&);
template void on_gpu(const CountBits&, const Slab&);
template void on_gpu(const Dilate&, const Slab&);
template void on_gpu(const Shift&, const Slab&);
template void on_gpu(const Paint&, const Slab&);
template void on_gpu(const Absorb&, const Slab&);

}  // namespace voxseg
