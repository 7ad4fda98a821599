// The classes of one channel, by label.
#pragma once

#include "cuda/ops/passes/kernels.hpp"
#include "cuda/ops/warp.cuh"

namespace voxseg::cuda {

/// Being outside costs minus infinity, so that no move away from it is ever accepted.
__device__ inline ClassTerm term_of(const ClassTable& classes, unsigned label) {
  return label == kOutside ? ClassTerm{0, 0, -INFINITY} : classes.terms[label - 1];
}

/// The class terms in shared memory, indexed by label, for threads that each want another class.
class TermsByLabel {
 public:
  /// Every thread of the block must call it.
  __device__ void load(const ClassTable& classes) {
#pragma unroll 1
    for (unsigned label = threadIdx.x; label <= classes.count; label += kBlockThreads) {
      const ClassTerm term = term_of(classes, label);
      terms_[label] = make_float4(term.mean, term.scale, term.normaliser, 0);
    }
    __syncthreads();
  }

  __device__ ClassTerm operator[](std::uint32_t label) const {
    const float4 term = terms_[label];
    return {term.x, term.y, term.z};
  }

 private:
  float4 terms_[kMaxClasses + 1];
};

}  // namespace voxseg::cuda
