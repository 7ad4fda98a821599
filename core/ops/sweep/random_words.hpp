#pragma once

#include "core/base/instruction_set.hpp"
#include "core/math/site_update.hpp"
#include "core/ops/passes/lanes.hpp"

namespace voxseg::cpu {

/// Where the words of `site_words` start.
struct FirstQuad {
  std::uint32_t quad;
  std::uint32_t y;
  std::uint32_t z;
};

/// Gives each of the lanes its voxel's random word.
void random_words(const SweepRule& rule, FirstQuad first, UsedLanes lanes, InstructionSet set,
                  Lanes<std::uint32_t>& words);

}  // namespace voxseg::cpu
