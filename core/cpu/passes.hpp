// The threaded, vectorised passes behind the CPU back end. core/backend.hpp says what each does.
#pragma once

#include "core/backend.hpp"
#include "core/base/instruction_set.hpp"
#include "core/cpu/label_histogram.hpp"

namespace voxseg::cpu {

Moments nearest_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
Moments mixture_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
Moments label_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
void assign(const Voxels& voxels, const TermTable& terms, InstructionSet set);

struct Sweep {
  const Voxels& voxels;
  TermTable terms;
  SweepRule rule;
  InstructionSet set;
  /// If there is one, it is kept up to date.
  LabelHistogram* histogram;
};

/// Metropolis and MMD.
SweepResult proposing_sweep(const Sweep& sweep);
/// Gibbs, ICM and mean field.
SweepResult weighing_sweep(const Sweep& sweep);

void look_up(const LookupTable& table, std::span<const float> samples,
             std::span<std::uint16_t> cheapest, InstructionSet set);

void apply(const Stencil& stencil, const StencilData& data, InstructionSet set);
void denoise(const Denoise& stencil, const StencilData& data, InstructionSet set);

}  // namespace voxseg::cpu
