#pragma once

#include "cuda/ops/loads.hpp"
#include "cuda/ops/passes/kernels.hpp"

namespace voxseg::cuda {

/// The costs' terms are on the host. They go `in_memory`, or into the table of one channel, whose
/// other classes never win.
inline PassArguments pass_arguments(const Costs& costs, Label* labels, bool in_memory,
                                    const Slab& slab) {
  PassArguments arguments{costs, labels, counters_of(slab), {costs.terms.classes, {}}};
  arguments.terms.values = in_memory ? slab.send(costs.terms).values : nullptr;
  for (std::uint32_t k = 0; !in_memory && k < kMaxClasses; ++k) {
    arguments.classes.terms[k] =
        k < costs.terms.classes ? costs.terms.single(k) : ClassTerm{0, 0, INFINITY};
  }
  return arguments;
}

}  // namespace voxseg::cuda
