#include "core/ops/membrane/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const SumAcrossRows&, const Slab&);
template void on_gpu(const AssembleEquations&, const Slab&);
template void on_gpu(const ResampleDisplacement&, const Slab&);
template void in_turn_on_gpu(const RelaxNodes*, std::size_t, const Slab&);

}  // namespace voxseg
