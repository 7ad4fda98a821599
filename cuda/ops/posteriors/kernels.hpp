#pragma once

#include "core/ops/posteriors/arithmetic.hpp"
#include "cuda/ops/passes/scores.hpp"

namespace voxseg::cuda {

struct PosteriorArguments {
  Posteriors op;
  Sites sites;
  Scores scores;
};

Kernel<PosteriorArguments> posterior_kernel();

}  // namespace voxseg::cuda
