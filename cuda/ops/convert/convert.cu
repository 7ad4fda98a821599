#include "core/ops/convert/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const ToFloats&, const Slab&);
template void on_gpu(const ToValues&, const Slab&);
template void on_gpu(const Relabel<Label>&, const Slab&);
template void on_gpu(const Relabel<std::uint16_t>&, const Slab&);

}  // namespace voxseg
