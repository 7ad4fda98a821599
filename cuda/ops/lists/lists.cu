#include "core/ops/lists/arithmetic.hpp"
#include "core/ops/local_means/arithmetic.hpp"
#include "core/ops/node_voxels/arithmetic.hpp"
#include "cuda/ops/each_voxel.cuh"

namespace voxseg {

template void on_gpu(const MarkIndices<IsNodeWanted>&, const Slab&);
template void on_gpu(const MarkIndices<IsFilled>&, const Slab&);
template void on_gpu(const ListMarked&, const Slab&);
template void on_gpu(const GatherListed&, const Slab&);
template void on_gpu(const NumberVoxels&, const Slab&);

}  // namespace voxseg
