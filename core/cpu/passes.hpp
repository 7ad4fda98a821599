// The threaded, vectorised passes behind the CPU back end. core/backend.hpp says what each does.
#pragma once

#include "core/backend.hpp"
#include "core/cpu/instruction_set.hpp"

namespace voxseg::cpu {

Moments nearest_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set);
Moments mixture_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set);
Moments label_moments(const Voxels& voxels, ClassTerms terms, InstructionSet set);
void assign(const Voxels& voxels, ClassTerms terms, InstructionSet set);
std::uint64_t sweep(const Voxels& voxels, ClassTerms terms, const SweepRule& rule,
                    InstructionSet set);

}  // namespace voxseg::cpu
