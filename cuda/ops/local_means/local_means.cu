#include "core/ops/local_means/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const SampleLocalMeans&, const Slab&);
template void on_gpu(const CorrectMeans&, const Slab&);
template void on_gpu(const BinMeans&, const Slab&);

}  // namespace voxseg
