#include "core/ops/parts/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const Enumerate&, const Slab&);
template void on_gpu(const Plant&, const Slab&);
template void on_gpu(const Link&, const Slab&);
template void on_gpu(const Flatten&, const Slab&);
template void on_gpu(const Measure<PartSums>&, const Slab&);
template void on_gpu(const Measure<PlacedSums>&, const Slab&);
template void on_gpu(const TouchParts&, const Slab&);
template void on_gpu(const KeepParts&, const Slab&);
template void on_gpu(const WriteParts&, const Slab&);

}  // namespace voxseg
