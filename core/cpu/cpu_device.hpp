#pragma once

#include <memory>

#include "core/backend.hpp"
#include "core/base/instruction_set.hpp"

namespace voxseg::cpu {

/// Its passes use the threads of the caller's `with_threads`, and work on the labels in place.
std::unique_ptr<Device> open_cpu(InstructionSet set = supported_instruction_sets().back());

}  // namespace voxseg::cpu
