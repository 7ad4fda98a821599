// The threaded, vectorised passes behind the CPU back end. core/backend.hpp says what each does.
#pragma once

#include "core/backend.hpp"
#include "core/cpu/instruction_set.hpp"

namespace voxseg::cpu {

Moments nearest_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
Moments mixture_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
Moments label_moments(const Voxels& voxels, const TermTable& terms, InstructionSet set);
void assign(const Voxels& voxels, const TermTable& terms, InstructionSet set);

/// Metropolis and MMD.
SweepResult proposing_sweep(const Voxels& voxels, const TermTable& terms, const SweepRule& rule,
                            InstructionSet set);
/// Gibbs, ICM and mean field.
SweepResult weighing_sweep(const Voxels& voxels, const TermTable& terms, const SweepRule& rule,
                           InstructionSet set);

void look_up(const LookupTable& table, std::span<const float> samples,
             std::span<std::uint16_t> cheapest, InstructionSet set);

void apply(const Stencil& stencil, const StencilData& data, InstructionSet set);
void denoise(const Denoise& stencil, const StencilData& data, InstructionSet set);

}  // namespace voxseg::cpu
